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

/// Cuts a graph into one part a rank, and gives this rank's part, in memory.
Task<Part> partition(Communicator world, Input input, PartitionOptions options = {});

/// The same, but writes the parts to `folder`, which all ranks must share, and never holds a part
/// in memory. The folder appears, synced, once it is whole. Anything there already, except an
/// empty folder or what `force` allows, is refused before the input is read.
Task<Summary> partition_into(Communicator world, std::string folder, Input input,
                             PartitionOptions options = {});

}  // namespace rondo::graph
