#include <rondo/partition/graph/ids/marks.hpp>

#include <algorithm>

namespace rondo::graph::detail {

Marks::Marks(std::int64_t lowest, std::uint64_t span) : lowest_(lowest) {
  bits_.reserve(2 * (span / 64 + 1));
  bits_.resize(span / 64 + 1);
}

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
  for (const std::uint64_t word : bits_) count_ += std::popcount(word);
  std::size_t word = bits_.size();
  bits_.resize(2 * word);
  for (std::uint64_t left = count_; word-- > 0;) {
    bits_[2 * word] = bits_[word];
    bits_[2 * word + 1] = left -= std::popcount(bits_[2 * word]);
  }
}

void Marks::before(std::span<const std::int64_t> values, std::int64_t* __restrict counts) const {
  constexpr std::size_t kAhead = 24;
  std::size_t i = 0;
  for (; i + kAhead < values.size(); ++i) {
    __builtin_prefetch(&bits_[static_cast<std::uint64_t>(values[i + kAhead] - lowest_) / 64 * 2]);
    counts[i] = before(values[i]);
  }
  for (; i < values.size(); ++i) counts[i] = before(values[i]);
}

void Marks::list(std::int64_t first, std::span<std::int64_t> values) const {
  if (values.empty()) return;
  const auto marks_before = [&](std::int64_t word) {
    return static_cast<std::int64_t>(bits_[2 * word + 1]);
  };
  std::int64_t word = 0;
  for (std::int64_t words = std::ssize(bits_) / 2; words > 1; words -= words / 2) {
    if (marks_before(word + words / 2) <= first) word += words / 2;
  }
  std::uint64_t bits = bits_[2 * word];
  for (std::int64_t number = marks_before(word); number < first; ++number) bits &= bits - 1;
  for (std::int64_t& value : values) {
    while (bits == 0) bits = bits_[2 * ++word];
    value = lowest_ + (word * 64 + std::countr_zero(bits));
    bits &= bits - 1;
  }
}

ColumnPtr numbered_by(std::shared_ptr<const Marks> marks, ColumnPtr names) {
  const std::int64_t rows = names->rows();
  return computed({}, rows,
                  [marks = std::move(marks), names = std::move(names), buffer = ByteVector()](
                      std::int64_t first, std::span<std::byte> bytes) mutable {
                    marks->before(names->ids(first, bytes.size() / sizeof(std::int64_t), buffer),
                                  reinterpret_cast<std::int64_t*>(bytes.data()));
                  });
}

}  // namespace rondo::graph::detail
