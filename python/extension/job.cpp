#include "job.hpp"

#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/rank.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "errors.hpp"

namespace rondo::python {
namespace {

/// The rank calls a store from a thread beside its own, which may therefore take the GIL.
class PythonStore final : public Store {
 public:
  explicit PythonStore(nb::handle store) : store_(store) {}

  void set(const std::string& key, const std::string& value) override {
    with_gil("the store failed", "join", [&] { store_.attr("set")(key, value); });
  }
  std::optional<std::string> get(const std::string& key) override {
    std::optional<std::string> value;
    with_gil("the store failed", "join", [&] {
      if (!nb::try_cast(store_.attr("get")(key), value)) {
        throw Error(Code::invalid_argument, "the store's get() must give a str or None");
      }
    });
    return value;
  }

 private:
  nb::handle store_;  // The job holds the reference, as this may be destroyed on any thread.
};

struct Leaving {
  ProcessMark process;
  std::list<Pending<>> closings;
  BackgroundRank rank;
};

std::vector<Leaving>& leaving() {
  static auto& ranks = *new std::vector<Leaving>;
  return ranks;
}

/// A rank that waits for others to finish with its services tells them, or one that waits for it in
/// a collective never would.
void announce_finish(Rank& /*rank*/) {
  detail::Loop::current().engine().network->channels.on_finishing();
}

void finish_after_python(BackgroundRank rank, std::list<Pending<>> closings) {
  // Unlike Python's own hooks, this one is told the exit code.
  const auto finish_all = [](int code, void* /*argument*/) {
    if (end_ranks(code) == code) return;
    std::fflush(nullptr);
    ::_exit(1);
  };
  if (leaving().empty() && ::on_exit(finish_all, nullptr) != 0) return;  // Its destructor ends it.
  leaving().push_back({{}, std::move(closings), std::move(rank)});
}

}  // namespace

int end_ranks(int exit_code) {
  int code = exit_code;
  for (; !leaving().empty() && !leaving().back().process.is_inherited(); leaving().pop_back()) {
    BackgroundRank& rank = leaving().back().rank;
    if (exit_code != 0) {
      rank.fail({Code::failed, "its process exits with code " + std::to_string(exit_code)});
      continue;
    }
    try {
      if (!leaving().back().closings.empty()) rank.wait(announce_finish);
      rank.finish();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "rondo: %s\n", error.what());
      code = 1;
    }
  }
  return code;
}

Job::Job(Options options, nb::object store) : store_(std::move(store)) {
  if (!store_.is_none()) options.store = std::make_shared<PythonStore>(store_);
  rank_.emplace(options);
}

Communicator Job::join() {
  while_open_ = shared_from_this();
  std::optional<Communicator> world;
  Call joining;
  joining.begin(rank_->start([&](Rank& rank) {
    is_newcomer_ = rank.is_newcomer();
    return detail::store(Communicator::world(rank), world);
  }));
  try {
    joining.wait_for(forever);
    joining.result();
  } catch (...) {
    // Only the rank's end stops it from joining.
    const WithoutGil released;
    rank_.reset();
    while_open_.reset();
    throw;
  }
  store_ = nb::none();
  return *world;
}

void Job::let_executor_finish() try { executor->finish_work(); } catch (const Error&) {
  // The rank has failed, and says so as it ends. Its actors are being stopped.
  while (executor->has_work()) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const WithoutGil released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Job::close(const std::optional<Error>& failure, bool at_exit) {
  if (process_.is_inherited() || !while_open_ || std::exchange(is_closing_, true)) return;
  std::exception_ptr interruption;
  try {
    // When a whole job is told to end, a main thread fails as soon as another rank has gone.
    if (executor != nullptr && (!failure || executor->is_terminating())) let_executor_finish();
  } catch (const nb::python_error&) {
    interruption = std::current_exception();
  }
  if (executor != nullptr) executor->leave_rank();
  while (!failure && !services_.empty()) close_service(services_.begin()->first);
  const std::shared_ptr<Job> self = std::move(while_open_);
  std::list<std::shared_ptr<Call>> calls = std::exchange(calls_, {});
  try {
    if (interruption) std::rethrow_exception(interruption);
    for (const auto& call : calls) {
      if (!failure && !call->may_stay) call->wait_for(forever);
    }
    // At exit, that comes only once the exit code is known to be 0.
    if (!failure && !at_exit && !closings_.empty()) {
      closings_.push_front(rank_->start(announce_finish));
      for (; !closings_.empty(); closings_.pop_front()) {
        calls.emplace_back(std::make_shared<Call>())->begin(std::move(closings_.front()));
        calls.back()->wait_for(forever);
      }
    }
  } catch (const nb::python_error&) {
    interruption = std::current_exception();
  }
  if (failure) rank_->fail(*failure);
  if (interruption) rank_->fail({Code::failed, "it was interrupted as it left the job"});
  for (const auto& call : calls) {
    if (!call->has_ended()) call->cancel();
  }
  const std::unique_ptr<Executor, void (*)(Executor*)> shutdown(executor, [](Executor* leaving) {
    const WithoutGil released;
    leaving->shut_down();
  });
  if (at_exit && !failure && !interruption) {
    finish_after_python(*std::exchange(rank_, std::nullopt), std::move(closings_));
  } else {
    const WithoutGil released;
    BackgroundRank rank = *std::exchange(rank_, std::nullopt);
    if (!failure && !interruption) rank.finish();
  }
  if (interruption) std::rethrow_exception(interruption);
}

void Job::check_usable() const {
  process_.refuse_if_inherited();
  if (!while_open_) throw Error(Code::stopped, "this rank has left the job");
}

void Job::start(const std::shared_ptr<Call>& call, Task<> task) {
  call->begin(rank_->start(std::move(task)));
  calls_.push_back(call);
  forget_ended_calls();
}

nb::object Job::run(const std::shared_ptr<Call>& call, Task<> task) {
  try {
    check_usable();
    call->check_may_block();
  } catch (const Error&) {
    const detail::Discarding unawaited;
    task = {};
    throw;
  }
  call->begin(rank_->defer(std::move(task)));
  calls_.push_back(call);
  try {
    call->wait_for(forever);
  } catch (...) {
    call->cancel();
    throw;
  }
  forget_ended_calls();
  return call->result();
}

void Job::add_service(const void* service, std::function<Task<>()> close) {
  services_[service] = std::move(close);
}

void Job::close_service(const void* service) {
  if (process_.is_inherited()) return;
  const auto entry = services_.extract(service);
  if (!entry || !while_open_) return;
  closings_.remove_if([](const Pending<>& closing) { return closing.ready(); });
  closings_.push_back(rank_->start(entry.mapped()()));
}

void Job::forget_ended_calls() {
  // Letting go of an array can run any Python code, so that waits until the list is in order.
  std::list<std::shared_ptr<Call>> ended;
  // A receive may stay for ever, so those behind it are looked at too, but not at every call.
  constexpr std::size_t kFew = 16;
  const bool all = calls_.size() <= kFew || calls_.size() >= calls_at_next_sweep_;
  for (auto next = calls_.begin(); next != calls_.end();) {
    const auto call = next++;
    if ((*call)->has_ended()) {
      ended.splice(ended.end(), calls_, call);
    } else if (!all) {
      return;
    }
  }
  calls_at_next_sweep_ = 2 * calls_.size();
}

}  // namespace rondo::python
