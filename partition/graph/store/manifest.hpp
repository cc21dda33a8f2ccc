#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/options.hpp>
#include <rondo/partition/graph/store/array.hpp>

#include <filesystem>

namespace rondo::graph::detail {

/// What `manifest.json` says about a stored graph. It holds no time and no path, so the same
/// edges give the same bytes.
struct Manifest {
  RangeBook nodes;
  RangeBook edges;
  End by = End::source;
  ElementType name_type;
};

/// Writes and syncs `manifest.json` in `folder`.
void write_manifest(const std::filesystem::path& folder, const Manifest& manifest);

}  // namespace rondo::graph::detail
