// What Python's references to actors, and its dispatcher, use of a rank.
#include <rondo/runtime/rank.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "../communicator.hpp"
#include "../deferred_release.hpp"
#include "../errors.hpp"
#include "calls.hpp"

namespace rondo::python {
namespace {

using detail::Address;
using detail::Ending;

Task<> open_factory(std::shared_ptr<ThreadPool> pool, std::shared_ptr<FactoryStatus> status,
                    int& rank) {
  rank = this_rank().id();
  co_return ActorFactory::of_this_rank().open(std::move(pool), std::move(status));
}

Task<> close_factory() { co_await ActorFactory::of_this_rank().close(); }

/// Makes Python's calls into tasks of the rank, and has its actors' methods run in Python.
class ActorSystem final : public Executor {
 public:
  /// `run` does an invocation, and `answer` unpickles an outcome. They are never freed.
  ActorSystem(const Group& world, nb::handle run, nb::handle answer)
      : job(world.job),
        pool(std::make_shared<ThreadPool>(job->rank(), run.inc_ref())),
        answer_(answer.inc_ref()) {
    job->run(open_factory(pool, status_, rank));
    job->executor = this;
  }
  ActorSystem(const ActorSystem&) = delete;
  ~ActorSystem() override { job->executor = nullptr; }

  void finish_work() override { job->run(close_factory()); }
  bool has_work() const override { return status_->actors > 0; }
  bool is_terminating() const override { return status_->is_terminating; }
  void leave_rank() override { pool->stop_driving(); }
  void shut_down() override { pool->shut_down(); }

  PythonCall call_of(const Target& to, std::string method, const nb::bytes& stream,
                     nb::handle buffers, bool copies) const {
    job->check_usable();
    copies |= to.address.rank == rank;
    PythonCall call{std::move(method), Pickle::of(stream, buffers, copies)};
    if (!copies && !call.pickle.blocks.empty()) {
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
      const DeferredRelease release;
      if (!*answer) return {};
      const auto& [pickle, failure] = **answer;
      return read(to_python(failure), pickle.stream_for_python(), pickle.buffers_for_python());
    };
    return call;
  }

  /// Gives the answer, if it `asks` and `waits`. If it does not wait, it gives the `Work`.
  nb::object send(const Target& to, std::string method, const nb::bytes& stream, nb::handle buffers,
                  InvocationPtr caller, bool asks, bool waits) const {
    const DeferredRelease release;
    // Whoever has told and not waited cannot know when its arrays have left.
    PythonCall call = call_of(to, std::move(method), stream, buffers, !asks && !waits);
    const Answer answer = asks ? std::make_shared<std::optional<Outcome>>() : nullptr;
    const std::shared_ptr<Call> work = asks ? call_for(answer) : std::make_shared<Call>();
    if (asks && to.address.rank == rank) work->actor = to.address.id;
    Task<> task = python::send(to, std::move(call), std::move(caller), answer);
    if (waits) return job->run(work, std::move(task));
    job->start(work, std::move(task));
    return nb::cast(work);
  }

  /// For a wait that need never end, and leaves the driving to others.
  template <class T>
  T wait_passively(Task<T> task) const {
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
  std::shared_ptr<ThreadPool> pool;
  int rank = 0;

 private:
  nb::handle answer_;
  std::shared_ptr<FactoryStatus> status_ = std::make_shared<FactoryStatus>();
};

using Place = std::tuple<int, std::uint32_t, std::uint64_t>;
Place place_of(Address address) { return {address.rank, address.mailbox, address.id}; }

void bind_actor_system(nb::module_& module) {
  using Of = const ActorSystem&;
  using To = const Target&;
  const auto any = nb::arg();
  const auto or_none = nb::arg().none();
  nb::class_<ActorSystem>(module, "ActorSystem")
      .def(nb::init<const Group&, nb::handle, nb::handle>())
      .def_ro("rank", &ActorSystem::rank)
      .def("send", &ActorSystem::send, any, any, any, any, or_none, any, any)
      .def("try_tell",
           [](Of self, To to, std::string method, const nb::bytes& stream, nb::handle buffers) {
             return self.job->run(
                 try_tell(to.address, self.call_of(to, std::move(method), stream, buffers, true)));
           })
      .def(
          "spawn",
          [](Of self, int rank, const detail::SpawnOptions& options, std::string kind,
             const nb::bytes& stream, InvocationPtr caller, bool is_child) {
            const auto answer = std::make_shared<std::optional<Outcome>>();
            const auto made = std::make_shared<Address>();
            SpawnRequest request{options, std::move(kind), Pickle::of(stream, nb::list(), false)};
            self.job->run(self.call_for(answer), spawn(rank, std::move(request), std::move(caller),
                                                       is_child, answer, made));
            return place_of(*made);
          },
          any, any, any, any, or_none, any)
      .def(
          "lookup",
          [](Of self, To where, InvocationPtr caller) {
            return place_of(self.wait_passively(lookup(where, std::move(caller))));
          },
          any, or_none)
      .def(
          "end",
          [](Of self, To to, int ending, InvocationPtr caller) {
            const bool is_itself = caller && caller->actor == to.address;
            Task<std::optional<Error>> task =
                await_stop(to, static_cast<Ending>(ending), std::move(caller));
            return to_python(is_itself ? self.job->run(std::move(task))
                                       : self.wait_passively(std::move(task)));
          },
          any, any, or_none)
      .def("begin_to_stop",
           [](Of self, std::vector<Target> actors) {
             self.wait_passively(begin_to_stop(std::move(actors)));
           })
      .def("watch", [](Of self, To watched,
                       InvocationPtr caller) { self.job->run(watch(watched, std::move(caller))); })
      .def("linger", [](Of self) { self.wait_passively(linger()); })
      .def("complete", [](Of self, const InvocationPtr& invocation, nb::handle result) {
        invocation->set_outcome(result);
        self.pool->complete(invocation);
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
  nb::class_<Invocation>(module, "Invocation")
      .def_prop_ro("actor", [](const Invocation& self) { return place_of(self.actor); })
      .def_ro("instance", &Invocation::instance)
      .def_ro("method", &Invocation::method)
      .def_prop_ro("is_cancelled", [](const Invocation& self) { return self.is_cancelled.load(); })
      .def_prop_ro("news", [](const Invocation& self) {
        return nb::make_tuple(place_of(self.news.value().first),
                              to_python(self.news.value().second));
      });
  module.def("serve_actors_here", [] { Call::thread_serves_actors = true; });
  bind_actor_system(module);
}

}  // namespace rondo::python
