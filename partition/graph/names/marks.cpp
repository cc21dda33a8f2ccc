#include <rondo/partition/graph/names/marks.hpp>

#include <algorithm>

namespace rondo::graph::detail {

void Marks::mark(std::span<const std::int64_t> values) {
  const std::int64_t lowest = lowest_;
  std::uint64_t* const bits = bits_.data();
  for (const std::int64_t value : values) {
    const std::uint64_t place = value - lowest;
    bits[place / 64] |= std::uint64_t{1} << place % 64;
  }
}

std::size_t Marks::mark_until_repeat(std::span<const std::int64_t> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t place = values[i] - lowest_;
    if ((bits_[place / 64] >> place % 64 & 1) != 0) return i;
    mark(values[i]);
  }
  return values.size();
}

std::int64_t Marks::first_unmarked() const {
  std::int64_t word = 0;
  while (~bits_[word] == 0) ++word;
  return lowest_ + word * 64 + std::countr_one(bits_[word]);
}

void Marks::seal() {
  before_.resize(bits_.size() + 1);
  for (std::size_t i = 0; i < bits_.size(); ++i)
    before_[i + 1] = before_[i] + std::popcount(bits_[i]);
}

void Marks::before(std::span<const std::int64_t> values, std::int64_t* __restrict counts) const {
  for (std::size_t i = 0; i < values.size(); ++i) counts[i] = before(values[i]);
}

void Marks::list(std::int64_t first, std::span<std::int64_t> values) const {
  if (values.empty()) return;
  auto word = std::upper_bound(before_.begin(), before_.end(), first) - before_.begin() - 1;
  std::uint64_t bits = bits_[word];
  for (std::int64_t number = before_[word]; number < first; ++number) bits &= bits - 1;
  for (std::int64_t& value : values) {
    while (bits == 0) bits = bits_[++word];
    value = lowest_ + (word * 64 + std::countr_zero(bits));
    bits &= bits - 1;
  }
}

ColumnPtr numbered_by(std::shared_ptr<const Marks> marks, ColumnPtr names) {
  const std::int64_t rows = names->rows();
  return computed({}, rows,
                  [marks = std::move(marks), names = std::move(names), buffer = Buffer()](
                      std::int64_t first, std::span<std::byte> bytes) mutable {
                    marks->before(names->ids(first, bytes.size() / sizeof(std::int64_t), buffer),
                                  reinterpret_cast<std::int64_t*>(bytes.data()));
                  });
}

}  // namespace rondo::graph::detail
