#include <rondo/partition/graph/book.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace rondo::graph {

RangeBook::RangeBook(std::vector<std::int64_t> bounds) : bounds_(std::move(bounds)) {
  if (bounds_.empty() || bounds_.front() < 0 || !std::is_sorted(bounds_.begin(), bounds_.end())) {
    throw Error(Code::invalid_argument,
                "a range book needs at least one bound, and bounds that rise from 0 or stay level");
  }
}

RangeBook RangeBook::even(std::int64_t total, int parts) {
  if (total < 0 || parts < 1) {
    throw Error(Code::invalid_argument,
                fmt::format("cannot divide {} ids into {} parts", total, parts));
  }
  std::vector<std::int64_t> bounds;
  for (std::int64_t done = 1; done <= parts; ++done) {
    bounds.push_back(total / parts * done + std::min(done, total % parts));
  }
  return RangeBook(std::move(bounds));
}

RangeBook RangeBook::of_sizes(std::vector<std::int64_t> sizes) {
  std::partial_sum(sizes.begin(), sizes.end(), sizes.begin());
  return RangeBook(std::move(sizes));
}

std::int64_t RangeBook::begin(int part) const {
  end(part);  // Refuses a part that does not exist.
  return part == 0 ? 0 : bounds_[part - 1];
}

std::int64_t RangeBook::end(int part) const {
  if (part < 0 || part >= parts()) {
    throw Error(Code::invalid_argument,
                fmt::format("there is no part {} in a book of {} parts", part, parts()));
  }
  return bounds_[part];
}

void RangeBook::refuse_id(std::int64_t id) const {
  throw Error(Code::invalid_argument,
              fmt::format("there is no id {} in a book of {} ids", id, total()));
}

TableBook::TableBook(std::vector<std::int32_t> owners, int parts) : owners_(std::move(owners)) {
  std::vector<std::int64_t> sizes(std::max(parts, 0));
  for (std::size_t id = 0; id < owners_.size(); ++id) {
    if (owners_[id] < 0 || owners_[id] >= parts) {
      throw Error(Code::invalid_argument,
                  fmt::format("id {} is given to part {} of {}", id, owners_[id], parts));
    }
    ++sizes[owners_[id]];
  }
  ranges_ = RangeBook::of_sizes(std::move(sizes));
}

TableBook::TableBook(const RangeBook& ranges) : ranges_(ranges) {
  for (int part = 0; part < ranges.parts(); ++part) owners_.resize(ranges.end(part), part);
}

int TableBook::owner(std::int64_t id) const {
  ranges_.owner(id);  // Refuses an id that does not exist.
  return owners_[id];
}

std::vector<std::int64_t> TableBook::renumbering() const {
  std::vector<std::int64_t> next(parts());
  for (int part = 0; part < parts(); ++part) next[part] = ranges_.begin(part);
  std::vector<std::int64_t> ids(owners_.size());
  for (std::size_t id = 0; id < ids.size(); ++id) ids[id] = next[owners_[id]]++;
  return ids;
}

}  // namespace rondo::graph
