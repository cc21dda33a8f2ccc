#include <rondo/partition/graph/columns/naming.hpp>

#include <fmt/core.h>

#include <filesystem>

namespace rondo::graph::detail {

std::string folder_of(const std::string& node_type) {
  std::string folder;
  for (const unsigned char c : node_type) {
    const bool plain = c >= 0x80 || c == '_' || c == '-' || (c >= '0' && c <= '9') ||
                       ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    folder += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return folder;
}

std::string folder_of(const EdgeType& type) {
  if (type.relation.empty()) return {};
  return fmt::format("{},{},{}", folder_of(type.source), folder_of(type.relation),
                     folder_of(type.destination));
}

std::string array_name(const std::string& node_type, std::string_view array) {
  return std::filesystem::path(folder_of(node_type)) / folder_of(std::string(array));
}

std::string array_name(const EdgeType& type, std::string_view array) {
  const std::string role = type.role == Role::positive   ? "positive_"
                           : type.role == Role::negative ? "negative_"
                                                         : "";
  return std::filesystem::path(folder_of(type)) / (role + std::string(array));
}

std::string part_folder(int part) { return fmt::format("part-{}", part); }

std::string file_name(int part, const std::string& array) {
  return fmt::format("{}/{}.npy", part_folder(part), array);
}

}  // namespace rondo::graph::detail
