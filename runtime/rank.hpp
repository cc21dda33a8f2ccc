#pragma once
#include <rondo/runtime/actor.hpp>
#include <rondo/runtime/actor/spawner.hpp>
#include <rondo/runtime/actor_group.hpp>
#include <rondo/runtime/metrics.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <string>

namespace rondo {

/// One member of a job, and a program's way to time, random numbers and actors. It belongs to the
/// runtime, and is good until the program's task has ended. Use it only from the rank's own tasks.
class Rank {
 public:
  explicit Rank(detail::Engine& engine) noexcept : engine_(engine) {}
  Rank(const Rank&) = delete;
  Rank& operator=(const Rank&) = delete;

  /// Its number in the job, from 0 to `size() - 1`, or for a newcomer a higher one that no rank has
  /// had. In a group, `Communicator::rank` may differ.
  int id() const noexcept;
  /// How many ranks the job began with.
  int size() const noexcept;
  /// Whether it has joined a job that was already running.
  bool is_newcomer() const noexcept { return id() >= size(); }

  /// The time since the rank began, which in a simulation is virtual.
  Duration now() const;
  /// Like every wait, it throws `Code::cancelled` if its task is cancelled.
  Task<> sleep(Duration length);
  /// 64 random bits. In a simulation the seed fixes them. They are not for secrets.
  std::uint64_t random();

  /// Its counters and gauges, as they stand. Each has the label "rank".
  std::vector<Metric> metrics() const;

  /// Keeps this rank's actors serving until every other rank lingers too, has ended or is lost. It
  /// is a program's last step, has no timeout, and does not fail over another rank.
  /// A barrier is no substitute, because a barrier times out, and fails once a rank is lost.
  Task<> linger() { return detail::linger(); }

  /// Makes an A of `args`, and runs it as an actor that belongs to the rank. When the program ends,
  /// such actors handle what they have been sent, and are then stopped, the youngest first.
  /// Throws what A's constructor throws, and
  /// `Code::invalid_argument` for wrong options or a name that is taken.
  ///
  /// Arguments are forwarded. With `OnFailure::restart` they are kept as copies, so wrap in
  /// `std::ref` what is meant to be shared.
  template <class A, class... Args>
  ActorRef<A> spawn(const ActorOptions& options, Args&&... args) {
    return ActorRef<A>(
        detail::spawn_under<A>(detail::Parent::rank, options, std::forward<Args>(args)...));
  }
  template <class A, class... Args>
    requires detail::kLacksOptions<Args...>
  ActorRef<A> spawn(Args&&... args) {
    return ActorRef<A>(
        detail::spawn_under<A>(detail::Parent::rank, {}, std::forward<Args>(args)...));
  }

  /// The same on any rank, which then owns the actor. `args` travel as a message does, and it fails
  /// as an ask does.
  template <class A, class... Args>
  Task<ActorRef<A>> spawn_on(int rank, const ActorOptions& options, Args&&... args) {
    detail::refuse_owning_temporaries<Args...>();
    return detail::spawn_on<A>(rank, options, std::forward<Args>(args)...);
  }
  template <class A, class... Args>
    requires detail::kLacksOptions<Args...>
  Task<ActorRef<A>> spawn_on(int rank, Args&&... args) {
    return spawn_on<A>(rank, ActorOptions(), std::forward<Args>(args)...);
  }

  /// Spawns one A on every rank. One rank calls it, and the others need only be running. If it
  /// fails on one rank, the actors on the others stay.
  /// Like `lookup_group`, it covers only the ranks that began the job, and fails if one is lost.
  template <class A, class... Args>
  Task<ActorGroup<A>> spawn_group(const ActorOptions& options, Args&&... args) {
    detail::refuse_owning_temporaries<Args...>();
    return group_of<A>(
        [&](int rank) { return spawn_on<A>(rank, options, std::as_const(args)...); });
  }
  template <class A, class... Args>
    requires detail::kLacksOptions<Args...>
  Task<ActorGroup<A>> spawn_group(Args&&... args) {
    return spawn_group<A>(ActorOptions(), std::forward<Args>(args)...);
  }

  /// The actor that has this name on `rank`. Waits until there is one, so ranks may start at their
  /// own pace. Throws `Code::mismatch` if it is not an A, and that rank's error if it ends first.
  template <class A>
  Task<ActorRef<A>> lookup(int rank, std::string name) {
    co_return ActorRef<A>(co_await detail::lookup(rank, std::move(name), typeid(A)));
  }

  /// The actors of this name, one from each rank.
  template <class A>
  Task<ActorGroup<A>> lookup_group(const std::string& name) {
    return group_of<A>([&](int rank) { return lookup<A>(rank, name); });
  }

 private:
  template <class A, class Find>
  Task<ActorGroup<A>> group_of(Find find) const {
    std::vector<Task<ActorRef<A>>> finding;
    finding.reserve(size());
    for (int rank = 0; rank < size(); ++rank) finding.push_back(find(rank));
    return gather_group(when_all(std::move(finding)));
  }
  template <class A>
  static Task<ActorGroup<A>> gather_group(Task<std::vector<ActorRef<A>>> finding) {
    ActorGroup<A> group;
    group.members = co_await finding;
    co_return group;
  }

  detail::Engine& engine_;
};

/// The rank whose task is calling. Throws `Code::invalid_argument` anywhere else.
Rank& this_rank();

}  // namespace rondo
