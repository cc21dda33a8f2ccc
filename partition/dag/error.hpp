#pragma once
#include <cstdint>
#include <stdexcept>
#include <string>

namespace rondo::dag {

/// What kind of failure an `Error` is. More may be added.
enum class Code : std::uint8_t {
  invalid_argument,  ///< An option is wrong, or the output folder is taken.
  bad_input,         ///< The graph or its file makes no sense, or cannot be read.
  unknown_size,      ///< A tensor's size cannot be inferred. The message says how to supply it.
  does_not_fit,      ///< No plan was found. The message says what would do.
  invalid_plan,      ///< `check` found a plan to be wrong.
  unsupported,       ///< This build has no ONNX.
  system,            ///< The operating system refused something.
};

/// Every failure of the splitter. It is not a `rondo::Error`, as the splitter needs no runtime.
class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  Code code() const noexcept { return code_; }

 private:
  Code code_;
};

}  // namespace rondo::dag
