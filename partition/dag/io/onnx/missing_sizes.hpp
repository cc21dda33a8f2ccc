#pragma once
#include <rondo/partition/dag/io/onnx/types.hpp>

namespace rondo::dag::detail {

/// The values whose sizes the user has to give. Inference goes on past each with a guess, so that
/// one run finds them all.
class MissingSizes {
 public:
  /// A shape for a value of which `fact` says too little, like that of its node's first input.
  static void guess(Fact& fact, const Fact* first_input);

  void add(const std::string& name, const std::string& reason, const std::string& option);
  std::size_t count() const noexcept { return entries_.size(); }
  /// Forgets all but the first `count`.
  void keep(std::size_t count);
  /// Throws `Code::unknown_size` if there are any. `remedy` is a last line, or empty.
  void throw_if_any(const std::string& remedy) const;

 private:
  struct Entry {
    std::string name;
    std::string reason;
    std::string option;
  };
  std::vector<Entry> entries_;
};

}  // namespace rondo::dag::detail
