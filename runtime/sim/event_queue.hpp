#pragma once
#include <rondo/runtime/time.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <random>
#include <tuple>
#include <vector>

namespace rondo::detail {

/// A simulation's time, its random numbers, and all that is going to happen in it.
class EventQueue {
 public:
  /// An alarm only lets a rank look at its timers, so it does not show that the job is alive.
  enum class Kind : std::uint8_t { work, alarm };

  EventQueue(std::uint64_t seed, bool jitter) : random_(seed), jitter_(jitter) {}

  Duration now() const noexcept { return now_; }
  /// The standard fixes this engine's output, which it does not do for its distributions.
  std::uint64_t random() { return random_(); }

  /// Mostly up to `usual`, and now and then up to a thousand times as much.
  Duration jitter(Duration usual) {
    if (!jitter_) return {};
    const std::uint64_t bits = random();
    const int scale = bits % 256 == 0 ? 1000 : bits % 16 == 0 ? 30 : 1;
    return Duration((bits >> 8U) % static_cast<std::uint64_t>(usual.count() * scale + 1));
  }

  void at(Duration moment, std::function<void()> action, Kind kind = Kind::work) {
    if (moment == forever) return;
    if (kind == Kind::work) ++work_;
    Heap& heap = moment > now_ + std::chrono::milliseconds(1) ? far_ : near_;
    heap.push_back({std::max(moment, now_), added_++, kind, std::move(action)});
    std::ranges::push_heap(heap, After());
  }

  bool has_work() const noexcept { return work_ > 0; }
  Duration next() const noexcept {
    const Heap& heap = is_near_first() ? near_ : far_;
    return heap.empty() ? forever : heap.front().moment;
  }
  Duration last_work() const noexcept { return last_work_; }

  void run_next() {
    Heap& heap = is_near_first() ? near_ : far_;
    std::ranges::pop_heap(heap, After());
    const Event event = std::move(heap.back());
    heap.pop_back();
    now_ = event.moment;
    if (event.kind == Kind::work) {
      --work_;
      last_work_ = now_;
    }
    event.action();
  }

 private:
  struct Event {
    Duration moment;
    std::uint64_t order;
    Kind kind;
    std::function<void()> action;
  };
  struct After {
    bool operator()(const Event& a, const Event& b) const {
      return std::tie(a.moment, a.order) > std::tie(b.moment, b.order);
    }
  };
  using Heap = std::vector<Event>;

  bool is_near_first() const noexcept {
    return far_.empty() || (!near_.empty() && After()(far_.front(), near_.front()));
  }

  std::mt19937_64 random_;
  bool jitter_;
  Duration now_ = -std::chrono::hours(1);  // Ranks join before the time of their programs begins.
  Duration last_work_{};
  // Most events come soon, and need not be sorted in among every rank's timeouts.
  Heap near_;
  Heap far_;
  std::uint64_t added_ = 0;
  std::size_t work_ = 0;
};

}  // namespace rondo::detail
