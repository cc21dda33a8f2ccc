#include "soak/usage.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "support/temporary_folder.hpp"

namespace rondo::soak {
namespace {

struct Quantity {
  const char* name;
  std::int64_t slack;
  std::int64_t (*measure)();
};

// Private memory rises for a long time, as a provider's pools are touched page by page. It is the
// heap that shows a small leak. Shared memory has mappings of a fixed size, whose pages come and go
// with the traffic, so a leak of it shows in their number. Links and the fabric's RMA endpoint
// connect when first used, which after a death or a cancelled call may be at any time.
constexpr std::array<Quantity, 4> kQuantities{{
    {"private KiB", 8192,
     []() -> std::int64_t {
       const std::string status = test::read_file("/proc/self/status");
       return std::stoll(status.substr(status.find("RssAnon:") + 8));
     }},
    {"heap KiB", 512,
     []() -> std::int64_t {
       const auto heap = mallinfo2();
       return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd) / 1024;
     }},
    {"mappings", 16,
     []() -> std::int64_t { return std::ranges::count(test::read_file("/proc/self/maps"), '\n'); }},
    {"descriptors", 8,
     []() -> std::int64_t {
       return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}) - 1;
     }},
}};

}  // namespace

void Gauge::sample(double progress, int stretch) {
  if (static_cast<double>(samples_.size()) > std::min(progress, 1.0) * kSamples) return;
  malloc_trim(0);  // Or the resident size would be that of the largest round so far.
  Sample sample{stretch, {}};
  for (std::size_t i = 0; i < kQuantities.size(); ++i)
    sample.quantities[i] = kQuantities[i].measure();
  samples_.push_back(sample);
}

Gauge::Course Gauge::course_of(std::size_t quantity) const {
  Course course;
  for (auto first = samples_.begin(); first != samples_.end();) {
    const auto last = std::find_if(first, samples_.end(), [&](const Sample& sample) {
      return sample.stretch != first->stretch;
    });
    const auto median = [&](int quarter) {
      std::vector<std::int64_t> values;
      const auto length = last - first;
      for (auto i = length * quarter / 4; i <= (length * (quarter + 1) - 1) / 4; ++i) {
        values.push_back(first[i].quantities[quantity]);
      }
      std::ranges::sort(values);
      return values[values.size() / 2];
    };
    if (first == samples_.begin()) course.start = median(1);
    course.end = median(3);
    course.growth += median(3) - median(1);
    first = last;
  }
  return course;
}

std::string Gauge::describe() const {
  std::string text;
  for (std::size_t i = 0; i < kQuantities.size(); ++i) {
    const Course course = course_of(i);
    text += fmt::format("{}{} {} to {} ({:+})", i > 0 ? ", " : "", kQuantities[i].name,
                        course.start, course.end, course.growth);
  }
  return text;
}

void Gauge::check() const {
  for (std::size_t i = 0; i < kQuantities.size(); ++i) {
    const std::int64_t growth = course_of(i).growth;
    if (growth <= kQuantities[i].slack) continue;
    throw std::logic_error(fmt::format("a leak: {} grew by {}", kQuantities[i].name, growth));
  }
}

}  // namespace rondo::soak
