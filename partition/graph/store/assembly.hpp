#pragma once
#include <rondo/partition/graph/store/manifest.hpp>

#include <functional>

namespace rondo::graph::detail {

/// Puts a part together from the arrays that `find` has. Throws `Code::bad_input`, naming `place`,
/// if they do not fit the books.
Part assemble_part(const Manifest& manifest, int index,
                   const std::function<std::optional<Array>(const std::string&)>& find,
                   const std::string& place);

}  // namespace rondo::graph::detail
