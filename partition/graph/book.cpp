#include <rondo/partition/graph/book.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>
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

}  // namespace rondo::graph
