#pragma once
#include <rondo/partition/graph/store/array.hpp>
#include <rondo/partition/graph/store/file.hpp>

#include <string>

namespace rondo::graph::detail {

/// The type as NumPy spells it, such as "<i8" or "<U12".
std::string numpy_name(ElementType type);

/// A new `.npy` file, version 1.0. It is on disk once `finish` returns.
class NpyWriter final : public ArrayWriter {
 public:
  /// Claims the whole file's space. Fails if the path is taken.
  NpyWriter(const std::filesystem::path& path, const Layout& layout);

  void write(std::uint64_t offset, std::span<const std::byte> bytes) override;
  void finish() override { file_.sync(); }

 private:
  File file_;
  std::uint64_t header_bytes_;
};

}  // namespace rondo::graph::detail
