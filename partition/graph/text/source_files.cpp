#include <rondo/partition/graph/store/npy.hpp>
#include <rondo/partition/graph/text/source_files.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {

SourceFiles::SourceFiles(std::vector<std::string> files) : paths(std::move(files)) {
  if (paths.empty()) throw Error(Code::invalid_argument, "there are no files to read");
  Numbers sizes;
  for (const std::string& path : paths) {
    const TextFile text(path);
    const bool is_npy = text.file().head(kNpyMagic.size()) == kNpyMagic || path.ends_with(".npy");
    if (!sizes.empty() && is_npy != npy) {
      throw Error(
          Code::bad_input,
          fmt::format("{} and {} cannot be read as one, as only one is .npy", paths.front(), path));
    }
    npy = is_npy;
    sizes.push_back(static_cast<std::int64_t>(text.file().size()));
    gzipped.push_back(text.gzipped());
    matrices.push_back(read_matrix_header(text));
  }
  bytes = RangeBook::of_sizes(std::move(sizes));
}

std::int64_t SourceFiles::share_begin(int rank, int ranks) const {
  const std::int64_t even = rank == 0 ? 0 : RangeBook::even(bytes.total(), ranks).end(rank - 1);
  if (even == bytes.total()) return even;
  const int file = bytes.owner(even);
  if (!gzipped[file]) return even;
  return even - bytes.begin(file) < bytes.end(file) - even ? bytes.begin(file) : bytes.end(file);
}

std::string SourceFiles::words() const {
  return paths.front() + (paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
}

}  // namespace rondo::graph::detail
