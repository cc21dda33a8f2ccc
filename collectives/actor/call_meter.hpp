#pragma once
#include <rondo/collectives/group/fingerprint.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <array>

namespace rondo::detail {

/// Counts and times a rank's collective calls.
///
/// A small call takes only a few readings of the clock. So while calls come that fast, what they do
/// before their first wait is timed for a sample of them. Waits are always timed.
class CallMeter {
 public:
  explicit CallMeter(Engine& engine) : loop_(engine.loop) {
    engine.metric_sources.emplace_back([this](std::vector<Metric>& all) { add_metrics(all); });
  }

  /// Lives until a call first waits, or ends.
  class Start {
   public:
    Start(CallMeter& meter, Operation operation) : meter_(meter), operation_(operation) {
      ++meter.of(operation).calls;
      if (--meter.until_sample_ == 0) [[unlikely]]
        began_ = meter.loop_.now();
    }
    Start(const Start&) = delete;
    ~Start() {
      if (meter_.until_sample_ == 0) [[unlikely]]
        meter_.take_sample(operation_, began_);
    }

   private:
    CallMeter& meter_;
    Operation operation_;
    Duration began_{};
  };

  /// For the rest of a call.
  Stopwatch& rest_of(Operation operation) noexcept { return of(operation).rest; }

 private:
  struct Totals {
    std::uint64_t calls = 0;
    Duration starts{};
    Stopwatch rest;
  };

  Totals& of(Operation operation) noexcept { return totals_[static_cast<std::size_t>(operation)]; }

  [[gnu::noinline]] void take_sample(Operation operation, Duration began) {
    constexpr int kStride = 61;  // A prime, so that no cycle of calls always shows the same one.
    constexpr Duration kFast = std::chrono::microseconds(10);
    const Duration ended = loop_.now();
    const Duration since = ended - std::exchange(sampled_at_, ended);
    of(operation).starts += std::min(stride_ * (ended - began), since);
    until_sample_ = stride_ = since < stride_ * kFast ? kStride : 1;
  }

  void add_metrics(std::vector<Metric>& all) const {
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      const auto& [calls, starts, rest] = totals_[i];
      if (calls == 0) continue;
      const std::map<std::string, std::string> labels{
          {"operation", name_of(static_cast<Operation>(i))}};
      all.push_back({"rondo_collective_calls_total", labels, static_cast<double>(calls)});
      all.push_back(
          {"rondo_collective_seconds_total", labels, to_seconds(starts + rest.total(loop_))});
    }
  }

  const Loop& loop_;
  int until_sample_ = 1;
  int stride_ = 1;
  Duration sampled_at_{};
  std::array<Totals, static_cast<std::size_t>(Operation::subgroup) + 1> totals_{};
};

}  // namespace rondo::detail
