#pragma once
#include <rondo/partition/graph/text/text_file.hpp>

namespace rondo::graph::detail {

/// Throws `Code::bad_input`, saying what the file is, if it is in a well-known format that is not
/// a table of text. Several of those would otherwise read as the wrong graph. `two_sided` says
/// that sources and destinations are of different types.
void refuse_other_formats(const TextFile& file, bool two_sided);

}  // namespace rondo::graph::detail
