#pragma once
#include <rondo/partition/graph/input.hpp>

namespace rondo::graph::detail {

/// Adds the files and counts that a JSON file describes. It blocks, and throws `Code::bad_input`,
/// naming the file and the key, for anything that it does not know.
void add_described(const std::string& path, Request& request);

}  // namespace rondo::graph::detail
