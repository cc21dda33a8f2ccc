#pragma once
// Every array of a part has a name, such as "paper/node_features", on disk and in memory alike.
#include <rondo/partition/graph/edge_type.hpp>

#include <string_view>

namespace rondo::graph::detail {

inline constexpr const char* kNodeNames = "node_names";
inline constexpr const char* kNodeFeatures = "node_features";
inline constexpr const char* kNodeLabels = "node_labels";
inline constexpr const char* kEdgeIndex = "edge_index";
inline constexpr const char* kEdgeFeatures = "edge_features";
inline constexpr const char* kEdgeIds = "edge_ids";
inline constexpr const char* kCsrIndptr = "csr_indptr";
inline constexpr const char* kCsrIndices = "csr_indices";
inline constexpr const char* kCsrEdges = "csr_edges";
inline constexpr const char* kHaloNodes = "halo_nodes";

/// Stands before the name of each of the user's own arrays of nodes.
inline constexpr std::string_view kNodeArray = "node_array_";
inline std::string node_array_key(std::string_view name) { return std::string(kNodeArray) += name; }

/// A type's folder within a part, which is empty in a homogeneous graph. ASCII other than letters,
/// digits, `_` and `-` is written as in a URL, so no two types share one and none leads elsewhere.
std::string folder_of(const std::string& node_type);
std::string folder_of(const EdgeType& type);

/// `array` is written in the same way.
std::string array_name(const std::string& node_type, std::string_view array);
std::string array_name(const EdgeType& type, std::string_view array);

std::string part_folder(int part);
/// An array's path within the store.
std::string file_name(int part, const std::string& array);

}  // namespace rondo::graph::detail
