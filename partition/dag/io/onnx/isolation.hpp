#pragma once
// The ONNX library and ONNX Runtime trust the nodes that they are given. On a malformed one they
// may crash or never end, so they are called only in a child process.
#include <rondo/partition/dag/error.hpp>

#include <chrono>
#include <filesystem>
#include <functional>

namespace rondo::dag::detail {

/// Calls `job` in a child of this process, and gives its result or throws its `Error`. If the child
/// dies in a `ForeignCall`, the error is `Code::bad_input`. The job may make the folder that it is
/// given, which is removed afterwards.
std::string run_isolated(const std::function<std::string(const std::filesystem::path&)>& job);

/// While this lives, the job is in another library.
class ForeignCall {
 public:
  /// `limit` is of processor time, and zero is none. `work` is such as "Conv 'c' on shapes [1x4]".
  ForeignCall(const char* library, const std::string& work, std::chrono::seconds limit);
  ForeignCall(const ForeignCall&) = delete;
  ~ForeignCall();

 private:
  void announce() const;

  const ForeignCall* outer_;
  const char* library_;
  std::string work_;
  std::chrono::seconds limit_;
};

}  // namespace rondo::dag::detail
