#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/formats/npy_edges.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {

NpyEdges::NpyEdges(const std::vector<std::string>& paths, const std::vector<Naming>& namings,
                   const std::filesystem::path& scratch)
    : paths_(paths), writer_(namings, {.inner = {0}}, scratch) {
  bool some_are_tall = false;
  for (const std::string& path : paths) {
    const NpyContents& header = headers_.emplace_back(read_npy_header(File::open(path)));
    const Shape& inner = header.format.inner;
    if (!header.format.type.is_integer() || inner.size() != 1 ||
        (header.rows != 2 && inner[0] != 2)) {
      throw Error(Code::bad_input, fmt::format("{} is {}, but edges are integers, 2 x E or E x 2",
                                               path, header.words()));
    }
    some_are_tall = some_are_tall || header.rows != 2;
  }

  Numbers sizes;
  for (NpyContents& header : headers_) {
    // Two edges could lie either way, and are taken to lie as their fellow shards do.
    const bool tall = header.format.inner[0] == 2 && (header.rows != 2 || some_are_tall);
    if (sizes.empty()) {
      table_.notes.push_back(fmt::format("{}: {}, with an edge in each {}", paths.front(),
                                         header.words(), tall ? "row" : "column"));
    }
    if (!tall) {
      std::swap(header.rows, header.format.inner[0]);
      header.fortran_order = !header.fortran_order;
    }
    sizes.push_back(header.rows);
  }
  shards_ = RangeBook::of_sizes(std::move(sizes));
}

void NpyEdges::read(std::int64_t first, std::int64_t count) {
  for (const std::int64_t end = first + count; first < end && !table_.misfit;) {
    const int file = shards_.owner(first);
    count = std::min(end, shards_.end(file)) - first;
    read_from(file, first - shards_.begin(file), count);
    first += count;
  }
}

void NpyEdges::read_from(int file, std::int64_t first, std::int64_t count) {
  const DType type = headers_[file].format.type;
  const auto names = room_in<std::int64_t>(wide_, 2 * count);
  widen(type, NpyColumn({paths_[file]}, {headers_[file]}).read(first, count, bytes_), names.data());

  std::int64_t i = 0;
  const auto located = [&](const BadRow& bad) {
    return fmt::format("{}: edge {}: {}", paths_[file], first + i / 2, bad.what());
  };
  try {
    for (; i < 2 * count; ++i) {
      KeyWriter& key = writer_.keys[i % 2];
      const auto bits = static_cast<std::uint64_t>(names[i]);
      if (key.is_plain(bits)) {
        key.add_plain(bits);
      } else {
        key.add(type.kind == DType::Kind::integer ? std::to_string(names[i])
                                                  : std::to_string(bits));
      }
    }
  } catch (const OtherKind& other) {
    table_.misfit = other.misfit;
    table_.misfit->why = located(other);
  } catch (const BadRow& bad) {
    throw Error(Code::bad_input, located(bad));
  }
}

FileTable NpyEdges::finish() {
  writer_.finish(table_);
  return std::move(table_);
}

}  // namespace rondo::graph::detail
