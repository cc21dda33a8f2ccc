#pragma once
// What people customarily call the columns of a graph's tables.
#include <array>
#include <optional>
#include <span>
#include <string>

namespace rondo::graph::detail {

/// The columns, from 0, of an edge's source and destination.
using Ends = std::array<std::size_t, 2>;

/// The columns that `labels` call the two ends, if exactly one pair is called so.
std::optional<Ends> labelled_ends(std::span<const std::string> labels);
/// Whether two labels name a destination and then a source, as "to_city" and "from_city" do.
bool point_backwards(std::string_view first, std::string_view second);

/// Whether a label calls its column the nodes' ids.
bool is_id_label(std::string_view label);
/// Whether it calls it some id, as "user_id" and "name" do.
bool is_key_label(std::string_view label);
/// Whether it is what pandas, R or a database put above the numbers of rows.
bool is_index_label(std::string_view label);
/// Whether it calls its column what is to be predicted.
bool is_class_label(std::string_view label);
/// Whether it names a property, such as a weight or a time.
bool is_attribute_label(std::string_view label);

}  // namespace rondo::graph::detail
