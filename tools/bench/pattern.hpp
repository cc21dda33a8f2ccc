#pragma once
#include <rondo/collectives/half.hpp>
#include <rondo/runtime/base/data_type.hpp>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

namespace rondo::tools {

/// The sum of the inputs of the ranks from `first` to before `end`, from element `offset` on.
struct Source {
  int first = 0;
  int end = 0;
  std::size_t offset = 0;
};

/// Inputs that differ by rank and by place, so that any rank can work out any result alone. They
/// and their sums are whole numbers up to 120, which every type holds exactly.
struct Pattern {
  DataType type = DataType::float32;
  int ranks = 1;
  bool is_summed = false;

  void write(std::span<std::byte> place, Source source) const {
    const std::vector<std::byte> period = period_of(source);
    for (std::size_t at = 0; at < place.size(); at += period.size()) {
      std::memcpy(&place[at], period.data(), std::min(period.size(), place.size() - at));
    }
  }

  /// The first element that is not as `write` would leave it.
  std::optional<std::size_t> first_wrong(std::span<const std::byte> place, Source source) const {
    const std::vector<std::byte> period = period_of(source);
    for (std::size_t at = 0; at < place.size(); at += period.size()) {
      const auto piece = place.subspan(at, std::min(period.size(), place.size() - at));
      if (std::memcmp(piece.data(), period.data(), piece.size()) == 0) continue;
      return (at + (std::ranges::mismatch(piece, period).in1 - piece.begin())) / size_of(type);
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kPeriod = 1021;  // A prime, so that a misplaced chunk shows.
  static constexpr std::size_t kMostTerms = 8;

  /// In a larger job, ranks take turns to add to an element.
  int term(std::size_t rank, std::size_t index) const {
    if (is_summed && (rank + index * kMostTerms) % ranks >= kMostTerms) return 0;
    const std::uint64_t mixed = (rank * kPeriod + index + 1) * 0x9e37'79b9'7f4a'7c15U;
    return static_cast<int>(1 + (mixed >> 32U) % (is_summed ? 15 : 120));
  }

  std::vector<std::byte> period_of(Source source) const {
    std::vector<std::byte> period(kPeriod * size_of(type));
    for (std::size_t i = 0; i < kPeriod; ++i) {
      int sum = 0;
      for (int rank = source.first; rank < source.end; ++rank) {
        sum += term(rank, (source.offset + i) % kPeriod);
      }
      encode(sum, &period[i * size_of(type)]);
    }
    return period;
  }

  void encode(int number, std::byte* place) const {
    const auto put = [place](auto value) { std::memcpy(place, &value, sizeof value); };
    if (type == DataType::float16) return put(Float16(static_cast<float>(number)));
    if (type == DataType::bfloat16) return put(BFloat16(static_cast<float>(number)));
    if (type == DataType::float32) return put(static_cast<float>(number));
    if (type == DataType::float64) return put(static_cast<double>(number));
    switch (size_of(type)) {
      case 1: return put(static_cast<std::uint8_t>(number));
      case 2: return put(static_cast<std::uint16_t>(number));
      case 4: return put(static_cast<std::uint32_t>(number));
      default: return put(static_cast<std::uint64_t>(number));
    }
  }
};

}  // namespace rondo::tools
