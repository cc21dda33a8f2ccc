#pragma once
#include <rondo/partition/dag/io/files.hpp>
#include <rondo/partition/dag/io/model.hpp>

namespace rondo::dag::detail {

/// A file format: its graph, and how it stores parts, if it does.
class Source {
 public:
  virtual ~Source() = default;
  /// The file that holds a part, or nothing.
  virtual std::string part_file(std::size_t /*part*/) const { return {}; }
  virtual void write_parts(const Plan& /*plan*/, const std::filesystem::path& /*folder*/) const {}

  Graph graph;
};

std::unique_ptr<Source> read_json(std::istream& file);
std::unique_ptr<Source> read_onnx(std::istream& file, const std::filesystem::path& path,
                                  const ReadOptions& options);

std::string lower_case(std::string text);

}  // namespace rondo::dag::detail
