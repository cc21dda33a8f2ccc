#pragma once
#include <rondo/partition/graph/formats/source_files.hpp>
#include <rondo/partition/graph/formats/text/dialect.hpp>
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

/// Has every rank read an equal share of the files' bytes. `namings` has an entry for each key that
/// a row may have. All ranks end alike, or throw the error of the first bad line.
Task<FileTable> read_text(Context& context, const SourceFiles& files, const TableSpec& spec,
                          std::vector<Naming> namings, const std::filesystem::path& scratch);

}  // namespace rondo::graph::detail
