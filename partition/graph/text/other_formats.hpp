#pragma once
#include <rondo/partition/graph/store/file.hpp>

namespace rondo::graph::detail {

/// Throws `Code::bad_input`, saying what the file is, if it is in a well-known format that is not
/// a text edge list. Several of those would otherwise read as the wrong graph.
void refuse_other_formats(const File& file);

}  // namespace rondo::graph::detail
