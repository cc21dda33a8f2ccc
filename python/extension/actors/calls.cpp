// The calls on actors, for rondo/_actors.py.
#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/core.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "../communicator.hpp"
#include "../errors.hpp"
#include "../graph_arrays.hpp"
#include "python_actor.hpp"

namespace rondo::python {
namespace {

using detail::Address;
using detail::Ending;
using Ref = ActorRef<PythonActor>;

/// What a Python reference knows of its actor.
struct Target {
  Address address;
  std::string kind;
  Duration limit = forever;
};

/// While it lives, a handler's thread waits for the calling task. So that is cancelled with the
/// handler, and a cycle of such waits is found.
class Blocking {
 public:
  Blocking(ErrandPtr caller, const Target& needed) : caller_(std::move(caller)) {
    if (!caller_ || caller_->is_done) {
      caller_ = nullptr;
      return;
    }
    if (caller_->is_cancelled) throw Error(Code::cancelled, "the calling actor has been killed");
    if (needed.address.id != 0 && needed.address == caller_->actor) {
      throw Error(
          Code::deadlock,
          fmt::format("{} waits for itself, and cannot go on until its method {} has returned",
                      needed.kind, caller_->method));
    }
    caller_->blocking_call = detail::Loop::current().fiber();
    const bool is_certain = needed.address.rank == caller_->actor.rank && needed.limit == forever;
    caller_->blocker = is_certain ? needed.address.id : 0;
  }
  Blocking(const Blocking&) = delete;
  ~Blocking() {
    if (!caller_) return;
    caller_->blocking_call = nullptr;
    caller_->blocker = 0;
  }

 private:
  ErrandPtr caller_;
};

/// While it lives, the calling work does not summon the rank's own thread whenever a caller stops
/// driving. That is for waits which may last as long as the job.
struct Patient {
  Patient() { --detail::Loop::current().engine().submissions; }
  Patient(const Patient&) = delete;
  ~Patient() { ++detail::Loop::current().engine().submissions; }
};

/// Applies the target's deadline, and puts its names in place of the C++ ones.
template <class T>
Task<T> aimed(const Target& to, const std::string& method, Task<T> task) {
  try {
    check_trusted(to.address.rank);
    if (to.limit == forever) co_return co_await task;
    co_return co_await timeout(to.limit, std::move(task));
  } catch (const Error& error) {
    const detail::Discarding unawaited;
    task = {};
    std::string text = error.what();
    for (const auto& [ours, theirs] :
         {std::pair(std::string_view("PythonActor"), std::string_view(to.kind)),
          {"PythonCall", method}}) {
      if (const std::size_t at = text.find(ours); at != std::string::npos)
        text.replace(at, ours.size(), theirs);
    }
    throw Error(error.code(), text, error.ranks(), error.operation());
  }
}

/// A call that has succeeded has left whole by then.
struct Withdrawal {
  ~Withdrawal() {
    if (block.size() > 0) block.bytes[0] = std::byte{1};
  }
  Block block;
};

using Answer = std::shared_ptr<std::optional<Outcome>>;

Task<> ask(Target to, PythonCall call, ErrandPtr caller, Answer answer) {
  const Blocking blocking(std::move(caller), to);
  const std::string method = call.method;
  const Withdrawal at_the_end{call.withdrawal};
  answer->emplace(co_await aimed(to, method, Ref(to.address).ask(moved(call))));
  if (const std::optional<Error>& failure = answer->value().failure) throw Error(*failure);
}

Task<> tell(Target to, PythonCall call, ErrandPtr caller) {
  const std::string method = call.method;
  // An actor may tell itself while there is room.
  if (caller && caller->actor == to.address && !Ref(to.address).try_tell(std::as_const(call)))
    co_return;
  const Blocking blocking(std::move(caller), to);
  const Withdrawal at_the_end{call.withdrawal};
  co_await aimed(to, method, Ref(to.address).tell(moved(call)));
}

Task<int> try_tell(Address to, PythonCall call) {
  check_trusted(to.rank);
  const auto refused = Ref(to).try_tell(moved(call));
  co_return refused ? static_cast<int>(refused->why) : -1;
}

Task<> spawn(int rank, Recipe recipe, ErrandPtr caller, bool is_child, Answer answer,
             std::shared_ptr<Address> made) {
  const Target newborn{.kind = recipe.kind};
  const Blocking blocking(caller, newborn);
  const std::string method = "__init__";
  const Target there{{rank}, recipe.kind};
  if (!is_child) caller = nullptr;
  Birth birth =
      co_await aimed(there, method, Nursery::of_this_rank().spawn(rank, std::move(recipe), caller));
  *made = birth.actor;
  if (birth.outcome.failure) throw Error(*answer->emplace(std::move(birth.outcome)).failure);
}

Task<Address> lookup(Target where, ErrandPtr caller) {
  const Blocking blocking(std::move(caller), {});
  co_return co_await aimed(where, where.kind,
                           detail::lookup(where.address.rank, where.kind, typeid(PythonActor)));
}

Task<std::optional<Error>> await_stop(Target to, Ending ending, ErrandPtr caller) {
  if (caller && caller->actor == to.address && ending != Ending::none) {
    if (detail::Actor* itself = detail::Actors::current().find(to.address.id)) itself->end(ending);
    co_return std::nullopt;
  }
  const Target awaited{to.address, to.kind, ending == Ending::drain ? to.limit : Duration()};
  const Blocking blocking(std::move(caller), awaited);
  const Patient patient;
  const auto kind = ending == Ending::none ? detail::Wait::Kind::quiet : detail::Wait::Kind::work;
  const Result<> end = co_await aimed(to, to.kind, detail::await_end(to.address, ending, kind));
  if (end) co_return std::nullopt;
  co_return end.error();
}

Task<> bring_news(Ref watcher, Target watched) {
  const Result<> end =
      co_await detail::await_end(watched.address, Ending::none, detail::Wait::Kind::quiet);
  News news{watched.address, watched.kind, {}};
  if (!end) news.error = end.error();
  static_cast<void>(co_await attempt(watcher.tell(moved(news))));  // The watcher may be stopping.
}

Task<> watch(Target watched, ErrandPtr caller) {
  const AsActor as_watcher(*caller);
  co_return background(bring_news(Ref(caller->actor), std::move(watched)), "watch");
}

Task<> linger() {
  const Patient patient;
  co_await detail::linger();
}

Task<> open_nursery(std::shared_ptr<Crew> crew, std::shared_ptr<std::atomic<int>> count,
                    int& rank) {
  rank = this_rank().id();
  co_return Nursery::of_this_rank().open(std::move(crew), std::move(count));
}

Task<> close_nursery() { co_await Nursery::of_this_rank().close(); }

/// A rank's side of rondo/_hosting.py.
class Hosting final : public Tenant {
 public:
  /// `run` does an errand, and `answer` unpickles an outcome. They are never freed.
  Hosting(const Group& world, nb::handle run, nb::handle answer)
      : job(world.job),
        crew(std::make_shared<Crew>(job->rank(), run.inc_ref())),
        answer_(answer.inc_ref()) {
    job->run(std::make_shared<Call>(), open_nursery(crew, count_, rank));
    job->tenant = this;
  }
  Hosting(const Hosting&) = delete;
  ~Hosting() override { job->tenant = nullptr; }

  void finish_work() override { job->run(std::make_shared<Call>(), close_nursery()); }
  bool has_work() const override { return *count_ > 0; }
  void leave_rank() override { crew->stop_driving(); }
  void dismiss() override { crew->dismiss(); }

  PythonCall call_of(const Target& to, std::string method, const nb::bytes& pickle,
                     nb::handle buffers, bool copies) const {
    job->check_usable();
    copies |= to.address.rank == rank;
    PythonCall call{std::move(method), Parcel::of(pickle, buffers, copies)};
    if (!copies && !call.parcel.blocks.empty()) {
      call.withdrawal = Block::allocate(detail::kSmallestBlock);
      std::ranges::fill(call.withdrawal.bytes, std::byte());
    }
    return call;
  }

  /// One whose result is what comes in `answer`, if anything does.
  std::shared_ptr<Call> call_for(const Answer& answer) const {
    auto call = std::make_shared<Call>();
    call->needs_actors = true;
    call->interpret = [answer, read = answer_]() -> nb::object {
      const Returned returned;
      if (!*answer) return {};
      const auto& [parcel, failure] = **answer;
      return read(to_python(failure), parcel.pickle_for_python(), parcel.buffers_for_python());
    };
    return call;
  }

  nb::object perform(const std::shared_ptr<Call>& call, Task<> task, bool waits) const {
    if (waits) return job->run(call, std::move(task));
    job->start(call, std::move(task));
    return nb::cast(call);
  }

  /// For a wait that need never end, and leaves the driving to others.
  template <class T>
  T sit_out(Task<T> task) const {
    job->check_usable();
    const std::shared_ptr<Call> call = call_for(std::make_shared<std::optional<Outcome>>());
    call->drives = false;
    call->may_stay = true;
    if constexpr (std::is_void_v<T>) {
      job->run(call, std::move(task));
    } else {
      std::optional<T> value;
      job->run(call, detail::store(std::move(task), value));
      return std::move(value).value();
    }
  }

  std::shared_ptr<Job> job;
  std::shared_ptr<Crew> crew;
  int rank = 0;

 private:
  nb::handle answer_;
  std::shared_ptr<std::atomic<int>> count_ = std::make_shared<std::atomic<int>>(0);
};

using Place = std::tuple<int, std::uint32_t, std::uint64_t>;
Place place_of(Address address) { return {address.rank, address.mailbox, address.id}; }

void bind_hosting(nb::module_& module) {
  using Of = const Hosting&;
  using To = const Target&;
  const auto any = nb::arg();
  const auto or_none = nb::arg().none();
  nb::class_<Hosting>(module, "Hosting")
      .def(nb::init<const Group&, nb::handle, nb::handle>())
      .def_ro("rank", &Hosting::rank)
      .def(
          "ask",
          [](Of self, To to, std::string method, const nb::bytes& pickle, nb::handle buffers,
             ErrandPtr caller, bool waits) {
            const auto answer = std::make_shared<std::optional<Outcome>>();
            PythonCall call = self.call_of(to, std::move(method), pickle, buffers, false);
            const std::shared_ptr<Call> work = self.call_for(answer);
            work->actor = to.address.rank == self.rank ? to.address.id : 0;
            return self.perform(work, ask(to, std::move(call), std::move(caller), answer), waits);
          },
          any, any, any, any, or_none, any)
      .def(
          "tell",
          [](Of self, To to, std::string method, const nb::bytes& pickle, nb::handle buffers,
             ErrandPtr caller, bool waits) {
            const Returned returned;
            PythonCall call = self.call_of(to, std::move(method), pickle, buffers, !waits);
            return self.perform(std::make_shared<Call>(),
                                tell(to, std::move(call), std::move(caller)), waits);
          },
          any, any, any, any, or_none, any)
      .def("try_tell",
           [](Of self, To to, std::string method, const nb::bytes& pickle, nb::handle buffers) {
             return self.job->run(
                 try_tell(to.address, self.call_of(to, std::move(method), pickle, buffers, true)));
           })
      .def(
          "spawn",
          [](Of self, int rank, const detail::SpawnOptions& options, std::string kind,
             const nb::bytes& pickle, ErrandPtr caller, bool is_child) {
            self.job->check_usable();
            const auto answer = std::make_shared<std::optional<Outcome>>();
            const auto made = std::make_shared<Address>();
            Recipe recipe{options, std::move(kind), Parcel::of(pickle, nb::list(), false)};
            self.job->run(self.call_for(answer), spawn(rank, std::move(recipe), std::move(caller),
                                                       is_child, answer, made));
            return place_of(*made);
          },
          any, any, any, any, or_none, any)
      .def(
          "lookup",
          [](Of self, To where, ErrandPtr caller) {
            return place_of(self.sit_out(lookup(where, std::move(caller))));
          },
          any, or_none)
      .def(
          "end",
          [](Of self, To to, int ending, ErrandPtr caller) {
            const bool is_itself = caller && caller->actor == to.address;
            Task<std::optional<Error>> task =
                await_stop(to, static_cast<Ending>(ending), std::move(caller));
            return to_python(is_itself ? self.job->run(std::move(task))
                                       : self.sit_out(std::move(task)));
          },
          any, any, or_none)
      .def("watch",
           [](Of self, To watched, ErrandPtr caller) {
             self.job->run(std::make_shared<Call>(), watch(watched, std::move(caller)));
           })
      .def("linger", [](Of self) { self.sit_out(linger()); })
      .def("conclude", [](Of self, const ErrandPtr& errand, nb::handle result) {
        errand->set_outcome(result);
        self.crew->conclude(errand);
      });
}

}  // namespace

void bind_actors(nb::module_& module) {
  nb::class_<Target>(module, "Target")
      .def(
          "__init__",
          [](Target* self, const Place& place, std::string kind, std::optional<double> seconds) {
            const auto [rank, mailbox, id] = place;
            new (self) Target{
                {rank, mailbox, id}, std::move(kind), seconds ? to_duration(*seconds) : forever};
          },
          nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<detail::SpawnOptions>(module, "SpawnOptions")
      .def("__init__", [](detail::SpawnOptions* self, std::string name, std::uint32_t mailbox,
                          OnFailure on_failure, int max_restarts, double window, double backoff,
                          double max_backoff) {
        new (self) detail::SpawnOptions{std::move(name),
                                        mailbox,
                                        on_failure,
                                        max_restarts,
                                        to_duration(window),
                                        to_duration(backoff),
                                        to_duration(max_backoff)};
      });
  nb::enum_<OnFailure>(module, "OnFailure")
      .value("report", OnFailure::report)
      .value("restart", OnFailure::restart)
      .value("stop", OnFailure::stop)
      .value("escalate", OnFailure::escalate);
  nb::class_<Errand>(module, "Errand")
      .def_prop_ro("actor", [](const Errand& self) { return place_of(self.actor); })
      .def_ro("instance", &Errand::instance)
      .def_ro("method", &Errand::method)
      .def_prop_ro("is_cancelled", [](const Errand& self) { return self.is_cancelled.load(); })
      .def_prop_ro("news", [](const Errand& self) {
        return nb::make_tuple(place_of(self.news.value().first),
                              to_python(self.news.value().second));
      });
  module.def("serve_actors_here", [] { Call::thread_serves_actors = true; });
  bind_hosting(module);
}

}  // namespace rondo::python
