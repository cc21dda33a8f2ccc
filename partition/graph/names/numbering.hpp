#pragma once
#include <rondo/partition/graph/names/named_edges.hpp>
#include <rondo/partition/graph/route/numbered_graph.hpp>
#include <rondo/partition/graph/route/team.hpp>

namespace rondo::graph::detail {

/// Numbers the distinct names of all ranks in sorted order, by whichever way below suits them.
Task<NumberedGraph> number_nodes(Team& team, std::shared_ptr<NamedEdges> edges,
                                 const std::filesystem::path& scratch);

/// For edges whose ends are ids already, all below `num_nodes`.
NumberedGraph keep_numbers(const Team& team, std::shared_ptr<EdgeSource> edges,
                           std::int64_t num_nodes);

/// For integers that lie within `span` of `lowest`, where one bit for each is affordable.
Task<NumberedGraph> number_by_bitmap(Team& team, std::shared_ptr<EdgeSource> edges,
                                     std::int64_t lowest, std::uint64_t span);

/// For any names. Each rank keeps a directory of one sorted range of them.
template <class Name>
Task<NumberedGraph> number_by_directory(Team& team, std::shared_ptr<NameBatches<Name>> edges,
                                        NameKind kind);

/// Integers go through a directory as unsigned keys, which sort as the integers do. Both
/// directions are this one function.
constexpr std::uint64_t flip_to_sort(std::uint64_t bits, NameKind kind) {
  return kind == NameKind::integer ? bits ^ (std::uint64_t{1} << 63) : bits;
}

}  // namespace rondo::graph::detail
