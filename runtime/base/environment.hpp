#pragma once
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Reading environment variables. One that is empty counts as unset, and one that makes no sense
// throws `Code::invalid_argument`, naming it.

namespace rondo::detail {

std::optional<std::string> env_text(const char* name);
std::optional<std::uint64_t> env_number(const char* name, std::uint64_t most);
/// Seconds, perhaps with a fraction. 0 means `forever`.
std::optional<Duration> env_seconds(const char* name);
/// The place of the value among `choices`, in any letter case.
std::optional<std::size_t> env_choice(const char* name, std::span<const std::string_view> choices);

}  // namespace rondo::detail
