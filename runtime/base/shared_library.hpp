#pragma once
#include <string>

namespace rondo::detail {

/// Loads an optional library by its file name. The machine's own comes first, as it knows the
/// machine's cards and launcher: wherever the loader looks, and then in `folder`. After it comes
/// the spare that a wheel carries. Throws an Error that starts with `who_needs_it`.
void* load_library(const std::string& name, int flags, const std::string& who_needs_it,
                   const std::string& folder = "");

}  // namespace rondo::detail
