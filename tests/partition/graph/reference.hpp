#pragma once
// What a partitioning should give, worked out serially and with none of rondo's code.
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

namespace rondo::test {

using NamedEdge = std::pair<std::string, std::string>;
using NamedEdges = std::vector<NamedEdge>;

struct PlainPart {
  std::vector<std::string> names;
  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> destinations;

  bool operator==(const PlainPart&) const = default;
};
using PlainParts = std::vector<PlainPart>;
std::ostream& operator<<(std::ostream& out, const PlainPart& part);

/// Names that are all plain integers, of any length, sort by value, and others by their bytes.
/// With `num_nodes`, the names are 0 to `num_nodes - 1`.
PlainParts partition_serially(const NamedEdges& edges, int parts, bool by_destination = false,
                              std::int64_t num_nodes = -1);

/// The first two words of each line that is no comment.
NamedEdges read_serially(const std::string& path, char separator = ' ');

/// One edge a line.
std::string as_text(const NamedEdges& edges, const std::string& separator = "\t",
                    const std::string& line_end = "\n");

/// The parts in a written folder. Throws if a file is not the `.npy` that it should be.
PlainParts load_folder(const std::filesystem::path& folder);

}  // namespace rondo::test
