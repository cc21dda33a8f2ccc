#pragma once
#include <rondo/runtime/base/bytes.hpp>

namespace rondo::detail {

/// The same on every rank and in every release.
std::uint64_t stable_hash(Bytes bytes) noexcept;
inline std::uint64_t stable_hash(std::string_view text) noexcept {
  return stable_hash(std::as_bytes(std::span(text)));
}

}  // namespace rondo::detail
