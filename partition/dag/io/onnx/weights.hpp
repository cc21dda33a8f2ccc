#pragma once
#include <rondo/partition/dag/io/onnx/proto.hpp>

namespace rondo::dag::detail {

/// The files beside a model that hold its weights.
class ExternalWeights {
 public:
  explicit ExternalWeights(const std::filesystem::path& model);

  /// Throws `Code::bad_input` if `tensor`'s bytes are not all there, or are in a file outside the
  /// model's folder.
  void verify(const onnx::TensorProto& tensor) const;
  /// The bytes of a small external tensor.
  std::string load(const onnx::TensorProto& tensor) const;
  /// Copies all of `graph`'s external tensors into `file`, a block at a time, and points them
  /// there. With `all`, it moves there the large ones inside the graph too, as an engine can map
  /// those of a file but must copy the others. It opens `out` only if there are any.
  void relocate(onnx::GraphProto& graph, const std::filesystem::path& file, std::ofstream& out,
                bool all) const;

 private:
  struct Extent {
    std::filesystem::path file;
    Bytes offset = 0;
    Bytes length = 0;
  };
  Extent locate(const onnx::TensorProto& tensor) const;
  static void copy(const Extent& extent, std::ostream& out);

  std::filesystem::path folder_;
  // Where the model itself is a link, as in a download cache, the folder that it leads to.
  std::filesystem::path real_folder_;
};

}  // namespace rondo::dag::detail
