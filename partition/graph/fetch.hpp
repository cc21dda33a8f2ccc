#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/partition/graph/part.hpp>
#include <rondo/runtime/task.hpp>

// Every rank of `world` makes each of these calls, in the same order as its other collectives, with
// part K on rank K and with ids of its own: any number, in any order, with repeats. What is passed
// by reference or as a view must outlive the await.
//
// An id that no part has, or ranks whose books or arrays differ, make every rank throw the same
// `Error`, whose `operation()` is `kOperation`.

namespace rondo::graph {

/// A new array with the feature row of each of `nodes`, from its owner.
Task<Array> fetch_features(Communicator world, const Part& part, std::span<const NodeId> nodes,
                           std::string_view type = {});

/// The same for any array that `book` divides, of which `own` is this rank's rows: labels, edge
/// features, or embeddings that change between calls.
Task<Array> fetch_rows(Communicator world, const RangeBook& book, const Array& own,
                       std::span<const std::int64_t> ids);

/// What the input called each of `nodes`, in UTF-8.
Task<std::vector<std::string>> fetch_names(Communicator world, const Part& part,
                                           std::span<const NodeId> nodes,
                                           std::string_view type = {});

}  // namespace rondo::graph
