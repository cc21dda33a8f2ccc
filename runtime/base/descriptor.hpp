#pragma once
#include <rondo/runtime/error.hpp>

#include <unistd.h>

#include <string>
#include <utility>

namespace rondo::detail {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes what a system call returned, and is empty if that failed.
  explicit Descriptor(int result) noexcept : number_(result) {}
  /// The same, but a failure throws "cannot `what`", with the reason.
  Descriptor(int result, const char* what) : number_(result) {
    if (result < 0) throw_errno(what);
  }
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const noexcept { return number_ >= 0; }
  int get() const noexcept { return number_; }
  int release() noexcept { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

}  // namespace rondo::detail
