#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/part.hpp>
#include <rondo/runtime/task.hpp>

// Every rank of `world` makes each of these calls, in the same order as its other collectives.
//
// Bad input or options, ranks that disagree, and a disk that fails make every rank throw the same
// `Error`, whose `operation()` is `kOperation`. A lost rank fails the others as in any collective.

namespace rondo::graph {

/// Cuts a graph into one part a rank, and gives this rank's part. Text is spooled in the system's
/// temporary folder, which `TMPDIR` sets.
Task<Part> partition(Communicator world, Input input, PartitionOptions options = {});

/// The same, but writes the parts to `folder`, which all ranks must share, and never holds a part
/// in memory. The folder appears, synced, once it is whole. Anything there already, except an
/// empty folder, is refused before the input is read. Text is spooled next to it.
Task<Summary> partition_into(Communicator world, Input input, std::string folder,
                             PartitionOptions options = {});

/// The names of a few nodes, whichever parts they are in. Each rank gets those of its own `nodes`.
/// `part` and `nodes` must outlive the await. An id that no part has is `Code::invalid_argument`.
Task<std::vector<std::string>> names_of(Communicator world, const Part& part,
                                        std::span<const NodeId> nodes);

}  // namespace rondo::graph
