// Metrics and the log, for rondo/_operating.py.
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/task/log.hpp>

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "communicator.hpp"

namespace rondo::python {
namespace {

using Sample = std::tuple<std::string, std::map<std::string, std::string>, double>;

Task<std::vector<Sample>> read_metrics() {
  std::vector<Sample> samples;
  for (const auto& [name, labels, value] : this_rank().metrics())
    samples.emplace_back(name, labels, value);
  co_return samples;
}

/// Records wait here for a Python thread, as a rank must not take the GIL.
class LogQueue {
 public:
  explicit LogQueue(LogLevel least) {
    const auto keep = [state = state_](const LogRecord& record) {
      constexpr std::size_t kMostWaiting = 10'000;
      const std::scoped_lock lock(state->mutex);
      if (state->records.size() == kMostWaiting) throw std::length_error("");  // To stderr with it.
      state->records.push_back(record);
      state->changed.notify_one();
    };
    set_log_sink(keep, std::max(least, detail::level_of_environment()));
  }

  /// Gives None once it is closed and empty.
  nb::object next() const {
    std::optional<LogRecord> record;
    {
      const WithoutGil released;
      std::unique_lock lock(state_->mutex);
      state_->changed.wait(lock, [this] { return state_->is_closed || !state_->records.empty(); });
      if (!state_->records.empty()) {
        record = std::move(state_->records.front());
        state_->records.pop_front();
      }
    }
    if (!record) return nb::none();
    const auto bytes = [](const std::string& text) { return nb::bytes(text.data(), text.size()); };
    const bool is_wanted = record->level <= detail::level_of_environment();
    return nb::make_tuple(static_cast<int>(record->level), record->rank, bytes(record->text),
                          bytes(is_wanted ? record->line() : ""));
  }

  void close() const {
    set_log_sink(nullptr);
    const std::scoped_lock lock(state_->mutex);
    state_->is_closed = true;
    state_->changed.notify_all();
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<LogRecord> records;
    bool is_closed = false;
  };
  // Never freed, as a child of `fork` would wait for the thread that it lacks.
  State* state_ = new State;
};

}  // namespace

void bind_operating(nb::module_& module) {
  module.def("metrics", [](const Group& world) { return world.job->run(read_metrics()); });
  module.def("to_prometheus", [](const std::vector<Sample>& samples) {
    std::vector<Metric> metrics;
    metrics.reserve(samples.size());
    for (const auto& [name, labels, value] : samples) metrics.push_back({name, labels, value});
    return to_prometheus(std::move(metrics));
  });
  nb::class_<LogQueue>(module, "LogQueue")
      .def("__init__",
           [](LogQueue* self, int least) { new (self) LogQueue(static_cast<LogLevel>(least)); })
      .def("next", &LogQueue::next)
      .def("close", &LogQueue::close);
}

}  // namespace rondo::python
