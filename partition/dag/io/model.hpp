#pragma once
#include <rondo/partition/dag/split.hpp>
#include <rondo/partition/dag/value.hpp>

#include <filesystem>
#include <map>
#include <memory>

namespace rondo::dag {
namespace detail {
class Source;
}

/// A tensor's extent in each dimension, and the type of its elements.
struct Shape {
  std::vector<std::int64_t> dims;
  std::string type;  ///< Such as "float32" or "int64". Needed only where it cannot be inferred.
};

/// The sizes given here serve only for planning. In the parts, they stay as open as they were.
struct ReadOptions {
  std::map<std::string, std::int64_t> dims;  ///< An ONNX model's symbolic sizes, such as "batch".
  std::map<std::string, Shape> shapes;       ///< Its tensors whose shapes cannot be inferred.
  std::map<std::string, Bytes> bytes;        ///< Its values that have no shape, such as sequences.
  /// Sets `Graph::count_live`, which is otherwise on for ONNX and off for JSON.
  std::optional<bool> count_live;
  /// Whether, beside live tensors, what ONNX Runtime itself needs is counted too.
  bool count_overhead = true;
  /// Examples of the model's inputs. They give its symbolic sizes, and those that depend on data.
  Values inputs{};
  /// Inputs of one number that become constants. Unlike sizes, these hold in the parts too.
  std::map<std::string, std::int64_t> fixed{};
  /// Pipelines' reports on earlier plans, each of which refines the one before. The operations'
  /// work is then in nanoseconds.
  std::vector<std::filesystem::path> times{};
};

/// A graph read from a file, with what it takes to write its parts. Copies share one state, which
/// never changes.
class Model {
 public:
  /// Reads a JSON graph if the name ends in ".json", and otherwise an ONNX model. Weights in
  /// external files are not loaded, so those files must stay until `write` is done. ONNX shapes
  /// are inferred in a child of this process. Throws `Code::bad_input`, `unknown_size`,
  /// `invalid_argument` or `unsupported`.
  static Model read(const std::filesystem::path& path, const ReadOptions& options = {});

  /// It lasts as long as any copy of the model.
  const Graph& graph() const noexcept;

  /// Makes `folder`, whole or not at all, with plan.json, plan.dot and for ONNX each part-K.onnx.
  /// Throws `Code::invalid_plan`, `Code::system`, or `Code::invalid_argument` if anything but an
  /// empty folder is there. With `force`, it replaces a plan's folder that does not hold the model.
  /// Gives the text of plan.json.
  std::string write(const Plan& plan, const std::filesystem::path& folder,
                    bool force = false) const;

  /// The text of plan.json, less the files' checksums. These three throw `Code::invalid_plan` for
  /// another graph's plan.
  std::string json(const Plan& plan) const;
  /// A Graphviz picture of the parts and what passes between them.
  std::string dot(const Plan& plan) const;
  /// A table of the parts and a summary, for people.
  std::string table(const Plan& plan) const;

 private:
  explicit Model(std::shared_ptr<const detail::Source> source) : source_(std::move(source)) {}
  /// With the checksums of the parts in `folder`, if that is given.
  std::string json(const Plan& plan, const std::filesystem::path& folder) const;

  std::shared_ptr<const detail::Source> source_;
};

}  // namespace rondo::dag
