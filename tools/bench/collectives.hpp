#pragma once
// The collectives that `rondo bench` times: how to call each, and what its result must be.
//
// Sizes and bandwidths mean what they do in nccl-tests. The size is that of a rank's larger buffer,
// and the algorithm bandwidth is the size over the time. For P ranks, the bus bandwidth is that
// times 2(P-1)/P for allreduce, 1 for reduce, broadcast and the scans, and otherwise (P-1)/P. A
// hierarchical algorithm sends less between nodes than this assumes, and so can exceed a link's
// speed.
#include <rondo/collectives/communicator.hpp>
#include <rondo/tools/bench/pattern.hpp>

#include <array>

namespace rondo::tools {

/// How much of the size that is timed a buffer holds. `parts` is all of it, a part for each rank.
enum class Extent { none, whole, parts, one_part };

/// One part of one rank's result. An output that is not in parts has only part 0.
struct Place {
  int rank = 0;
  int ranks = 0;
  int root = 0;
  int part = 0;
  std::size_t own_offset = 0;  ///< Where this rank's part of an input starts.

  Source all(std::size_t offset = 0) const { return {0, ranks, offset}; }
  static Source only(int rank, std::size_t offset = 0) { return {rank, rank + 1, offset}; }
};

struct Collective {
  const char* name;
  bool sums;
  Extent input;
  Extent output;  ///< `none` if the result replaces the input.
  Task<> (*call)(const Communicator& world, AnySpan input, AnySpan output, int root);
  Source (*result)(Place place);

  bool has_parts() const { return input == Extent::parts || output == Extent::parts; }
  /// The share of the size that must cross some rank's link, whatever the algorithm.
  double bus_factor(int ranks) const {
    const double others = (ranks - 1.0) / ranks;
    return std::string_view(name) == "allreduce" ? 2 * others : has_parts() ? others : 1;
  }
};

inline constexpr std::array kCollectives{
    Collective{"allreduce", true, Extent::whole, Extent::none,
               [](auto& world, auto values, auto, int) { return world.allreduce(values); },
               [](Place at) { return at.all(); }},
    Collective{"reduce", true, Extent::whole, Extent::none,
               [](auto& world, auto values, auto, int root) { return world.reduce(values, root); },
               [](Place at) { return at.rank == at.root ? at.all() : Place::only(at.rank); }},
    Collective{"reduce_scatter", true, Extent::parts, Extent::one_part,
               [](auto& world, auto all, auto own, int) { return world.reduce_scatter(all, own); },
               [](Place at) { return at.all(at.own_offset); }},
    Collective{"scan", true, Extent::whole, Extent::whole,
               [](auto& world, auto in, auto out, int) { return world.scan(in, out); },
               [](Place at) { return Source{0, at.rank + 1}; }},
    Collective{"exclusive_scan", true, Extent::whole, Extent::whole,
               [](auto& world, auto in, auto out, int) { return world.exclusive_scan(in, out); },
               [](Place at) { return Source{0, at.rank}; }},
    Collective{"broadcast", false, Extent::whole, Extent::none,
               [](auto& world, auto all, auto, int root) { return world.broadcast(all, root); },
               [](Place at) { return Place::only(at.root); }},
    Collective{"allgather", false, Extent::one_part, Extent::parts,
               [](auto& world, auto own, auto all, int) { return world.allgather(own, all); },
               [](Place at) { return Place::only(at.part); }},
    Collective{"gather", false, Extent::one_part, Extent::parts,
               [](auto& world, auto in, auto out, int root) { return world.gather(in, out, root); },
               [](Place at) { return at.rank == at.root ? Place::only(at.part) : Source{}; }},
    Collective{
        "scatter", false, Extent::parts, Extent::one_part,
        [](auto& world, auto in, auto out, int root) { return world.scatter(in, out, root); },
        [](Place at) { return Place::only(at.root, at.own_offset); }},
    Collective{"alltoall", false, Extent::parts, Extent::parts,
               [](auto& world, auto in, auto out, int) { return world.alltoall(in, out); },
               [](Place at) { return Place::only(at.part, at.own_offset); }},
    Collective{"barrier", false, Extent::none, Extent::none,
               [](auto& world, auto, auto, int) { return world.barrier(); },
               [](Place) { return Source{}; }},
};

}  // namespace rondo::tools
