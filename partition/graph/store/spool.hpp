#pragma once
#include <rondo/partition/graph/store/file.hpp>

#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace rondo::graph::detail {

/// Keeps on disk what a later pass needs, so that memory does not grow with the input.
/// Every call blocks.
class Spool {
 public:
  /// Where something was put.
  struct Extent {
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
  };

  /// The scratch file is made in `folder`, when there is first something to keep.
  explicit Spool(std::filesystem::path folder) : folder_(std::move(folder)) {}

  template <class Values>
  Extent put(const Values& values) {
    const auto bytes = std::as_bytes(std::span(values));
    if (!file_) file_ = File::scratch(folder_);
    file_->write(size_, bytes);
    return {std::exchange(size_, size_ + bytes.size()), bytes.size()};
  }

  /// Replaces `values` with what was put at `extent`.
  template <class Values>
  void get(Extent extent, Values& values) const {
    values.resize(extent.bytes / sizeof(typename Values::value_type));
    if (file_) file_->read(extent.offset, std::as_writable_bytes(std::span(values)));
  }

 private:
  std::filesystem::path folder_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
};

}  // namespace rondo::graph::detail
