#pragma once
#include <rondo/partition/dag/io/model.hpp>

#include <fstream>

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

/// Throws `Fault::bad_input` unless `path` is a file that can be read.
std::ifstream open_to_read(const std::filesystem::path& path);
/// Closes `file` and waits until it is on disk. Throws `Fault::system` if any write failed.
void finish_writing(std::ofstream& file, const std::filesystem::path& path);

std::string lower_case(std::string text);

}  // namespace rondo::dag::detail
