#pragma once
#include <rondo/partition/dag/engine/files.hpp>
#include <rondo/partition/dag/io/model.hpp>

#include <set>
#include <unordered_map>

namespace rondo::dag::detail {

/// A file format: its graph, and how it stores parts, if it does.
class Source {
 public:
  virtual ~Source() = default;
  /// The file that holds a part, or nothing.
  virtual std::string part_file(std::size_t /*part*/) const { return {}; }
  /// The file for a part's external weights, which is written only if it has any.
  std::string weights_file(std::size_t part) const { return part_file(part) + ".data"; }
  virtual void write_parts(const Plan& /*plan*/, const std::filesystem::path& /*folder*/) const {}

  struct Type {
    std::string name;  ///< Of the elements, or "sequence".
    std::optional<Dims> shape;
  };

  std::filesystem::path file;
  Graph graph;
  /// By the tensor's name, if the format has any.
  std::unordered_map<std::string, Type> types;
  /// The constants that a caller may give another value.
  std::set<std::string> defaults;
  std::vector<std::string> unused_inputs;
  std::map<std::string, std::int64_t> fixed;
  /// How many operations' overhead could not be measured.
  std::size_t estimated_operations = 0;
};

std::unique_ptr<Source> read_json(std::istream& file);
std::unique_ptr<Source> read_onnx(std::istream& file, const std::filesystem::path& path,
                                  const ReadOptions& options);

/// Shares each stage's time in a pipeline's report out among its operations, by their work.
void apply_times(Graph& graph, const std::filesystem::path& report);

std::string lower_case(std::string text);

}  // namespace rondo::dag::detail
