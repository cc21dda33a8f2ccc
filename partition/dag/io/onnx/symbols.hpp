#pragma once
// A symbolic size is a name, or a formula of names such as "past_length + 1".
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rondo::dag::detail {

/// The names in a formula, or the text itself if it is none.
std::vector<std::string> names_in(const std::string& symbol);

/// Works out whole numbers, names, brackets, + - * / // and %. Division rounds down.
std::optional<std::int64_t> value_of(const std::string& symbol,
                                     const std::map<std::string, std::int64_t>& sizes);

}  // namespace rondo::dag::detail
