#pragma once
#include <rondo/partition/graph/text/sample.hpp>

#include <array>

namespace rondo::graph::detail {

using Ends = std::array<std::size_t, 2>;

/// The columns that `labels` call source and destination, if they use the customary words.
std::optional<Ends> labelled_ends(std::span<const std::string> labels);
/// The same for the column that names a node.
std::optional<std::size_t> labelled_id(std::span<const std::string> labels);

/// The first row that could be a header or an edge.
std::size_t first_of_table(Sample rows);
/// The place of an edge list's header in its sample, if it has one. Throws `Code::bad_input` if a
/// row could be either.
std::optional<std::size_t> find_edge_header(const TextFile& file, char separator, Sample rows);

/// The first row of a table of nodes that is no title.
std::size_t first_of_node_table(Sample rows);
/// Whether the first of `rows` labels the columns of a table of nodes.
bool labels_node_table(Sample rows);

}  // namespace rondo::graph::detail
