#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace rondo::soak {

/// Shows whether this process's memory and descriptors stay flat over a run.
///
/// A peer's death frees some of both, which would hide a leak. So each stretch between deaths is
/// judged alone, by the medians of its second quarter and its last, and the growths are added up.
class Gauge {
 public:
  Gauge() { samples_.reserve(kSamples + 1); }

  /// Measures, if that is due. `progress` goes from 0 to 1, and `stretch` changes with each death.
  void sample(double progress, int stretch = 0);
  std::string describe() const;
  /// Throws `std::logic_error` if something has grown by more than chance explains.
  void check() const;

 private:
  static constexpr int kSamples = 400;
  struct Sample {
    int stretch;
    std::array<std::int64_t, 4> quantities;
  };
  struct Course {
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::int64_t growth = 0;
  };

  Course course_of(std::size_t quantity) const;

  std::vector<Sample> samples_;
};

}  // namespace rondo::soak
