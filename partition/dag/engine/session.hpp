#pragma once
// ONNX Runtime, through its C API. The library is loaded when it is first needed.
#include <rondo/partition/dag/value.hpp>

#include <optional>

struct OrtSession;

namespace rondo::dag::detail {

/// Why ONNX Runtime cannot be used here, and what to do about it. Nothing if it can.
std::optional<std::string> lack_of_engine();

struct SessionOptions {
  int threads = 1;
  bool optimise = true;
  /// Where to write the model as ONNX Runtime sees it, with the types that it has inferred.
  std::filesystem::path save_as{};
};

/// One model, loaded. Its tensors lie in the `Arena`. Every call blocks, and throws `Error` with
/// ONNX Runtime's words, or `Code::unsupported` if there is no such library.
class Session {
 public:
  Session(const std::filesystem::path& model, const SessionOptions& options);

  const std::vector<Port>& inputs() const noexcept { return inputs_; }
  const std::vector<Port>& outputs() const noexcept { return outputs_; }
  /// Gives all outputs.
  Values run(const Values& inputs) const;

 private:
  std::shared_ptr<OrtSession> session_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace rondo::dag::detail
