#include <rondo/partition/graph/ids/directory.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {

void NameDirectory::add(ByteVector run) {
  runs_.push_back(std::move(run));
  while (runs_.size() > 1 && runs_.back().size() * 2 >= runs_[runs_.size() - 2].size()) merge();
}

void NameDirectory::merge() {
  ByteView left = runs_[runs_.size() - 2];
  ByteView right = runs_.back();
  ByteVector both(left.size() + right.size());
  auto end = both.begin();
  while (!left.empty() && !right.empty()) {
    const int order = first_name(left).compare(first_name(right));
    ByteView& least = order <= 0 ? left : right;
    const auto begin = least.begin();
    take_name(least);
    end = std::copy(begin, least.begin(), end);
    if (order == 0) take_name(right);
  }
  both.erase(std::ranges::copy(left.empty() ? right : left, end).out, both.end());
  runs_.pop_back();
  runs_.back() = std::move(both);
}

void NameDirectory::seal(NameKind kind) {
  while (runs_.size() > 1) merge();
  for (ByteView rest = runs_.front(); !rest.empty();) {
    starts_.push_back(rest.data() - runs_.front().data());
    widest_ = std::max(widest_, stored_bytes(take_name(rest), kind));
  }
  constexpr std::size_t kBytes = sizeof(std::uint64_t);
  for (std::int64_t place = 1; place < size() && kind != NameKind::text; ++place) {
    const std::string_view first = name(place - 1);
    if (!name(place).starts_with(first.substr(0, kBytes))) continue;
    std::uint64_t bits = 0;
    store_name(first, kind, std::as_writable_bytes(std::span(&bits, 1)));
    const std::string plain = kind == NameKind::integer
                                  ? std::to_string(static_cast<std::int64_t>(bits))
                                  : std::to_string(bits);
    throw Error(Code::bad_input,
                fmt::format("the names {} and {} spell one number; pass --names numbers if they "
                            "are one node, or --names text if they are two",
                            first.size() > kBytes ? first.substr(kBytes) : plain,
                            name(place).substr(kBytes)));
  }
}

std::string_view NameDirectory::name(std::int64_t place) const {
  return first_name(ByteView(runs_.front()).subspan(starts_[place]));
}

ByteVector NameDirectory::ids_of(ByteView run, NodeId first) const {
  Numbers ids;
  for (std::int64_t at = 0; !run.empty(); ids.push_back(first + at)) {
    // The next name is seldom far from the last, so the stride first grows and then shrinks.
    const std::string_view wanted = take_name(run);
    const auto reaches = [&](std::int64_t place) {
      return place < size() && name(place) <= wanted;
    };
    std::int64_t stride = 1;
    for (; reaches(at + stride); stride *= 2) at += stride;
    while ((stride /= 2) > 0) at += reaches(at + stride) ? stride : 0;
  }
  const ByteView bytes = std::as_bytes(std::span(ids));
  return {bytes.begin(), bytes.end()};
}

std::vector<Chunk> cut_run(ByteView run, const std::vector<std::string>& range_starts,
                           std::size_t chunk_bytes) {
  std::vector<Chunk> chunks;
  std::int64_t range = 0;
  for (std::int64_t row = 0; !run.empty(); ++row) {
    const std::string_view name = take_name(run);
    while (range < std::ssize(range_starts) && range_starts[range] <= name) ++range;
    if (chunks.empty() || chunks.back().part != range ||
        chunks.back().bytes.size() >= chunk_bytes) {
      chunks.push_back({.part = range, .row = row});
    }
    pack_name(name, chunks.back().bytes);
  }
  return chunks;
}

}  // namespace rondo::graph::detail
