#pragma once
// The C++ actor behind each Python one. Its mailbox, supervision and links are the runtime's own.
#include <rondo/runtime/actor/spawner.hpp>

#include "thread_pool.hpp"

namespace rondo::python {

/// All that it takes to make an actor, and to make it again.
struct SpawnRequest {
  detail::SpawnOptions options;
  std::string kind;  ///< Its class's name.
  Pickle pickle;     ///< The class and its arguments.
};

/// What a spawner hears.
struct SpawnResult {
  detail::Address actor;
  Outcome outcome;                 ///< The constructor's.
  std::optional<Error> refusal{};  ///< Another rank's, on its way to be thrown here.
};

/// Like `Stopped`, for `watch`.
struct StopNotice {
  detail::Address actor;
  std::string kind;
  std::optional<Error> error;
};

/// What any thread may know of a rank's Python actors.
struct FactoryStatus {
  std::atomic<int> actors = 0;  ///< That have not stopped.
  std::atomic<bool> is_terminating = false;
};

/// A rank's Python actors. It is for the rank alone.
class ActorFactory {
 public:
  static ActorFactory& of_this_rank() {
    return detail::Loop::current().engine().services.get<ActorFactory>();
  }
  ~ActorFactory();

  /// Until then, spawning waits.
  void open(std::shared_ptr<ThreadPool> threads, std::shared_ptr<FactoryStatus> status);
  /// On any rank. A `parent` must be of this one.
  Task<SpawnResult> spawn(int rank, SpawnRequest request, InvocationPtr parent);
  /// Does for these actors what a program's end does, which must be while Python can still run.
  Task<> close();
  /// As `Actor::ends_with`, for the actor of `caller`.
  bool ends_with(const Invocation& caller, detail::Address other) const;

  std::shared_ptr<ThreadPool> pool;

 private:
  Task<SpawnResult> spawn_here(SpawnRequest request, InvocationPtr parent);
  Task<> end_on_sigterm();

  detail::WaitQueue opened_;
  std::shared_ptr<FactoryStatus> status_;
  std::map<std::uint64_t, detail::Address> roots_;  // Oldest first.
  std::uint64_t instances_ = 0;
  bool is_closing_ = false;
  bool is_closed_ = false;

  friend struct RemoteSpawner;
};

/// While it lives, the calling task passes for the actor of a running invocation.
class AsActor {
 public:
  explicit AsActor(const Invocation& invocation);
  AsActor(const AsActor&) = delete;
  ~AsActor() { detail::Loop::current().swap_fiber(outer_); }

 private:
  detail::Fiber* outer_;
};

}  // namespace rondo::python

// Reports show these two names.

struct PythonCall {
  std::string method;
  rondo::python::Pickle pickle;
  /// A caller that gives up may change its arrays while they are still being read. It first sets a
  /// byte of this block, which travels after them, and the call is then not made.
  rondo::python::Block withdrawal{};
};

template <>
struct rondo::detail::SubjectOf<PythonCall> {
  static std::string text(const PythonCall& call) { return call.method; }
};

class PythonActor {
 public:
  /// What its restarts share.
  struct Life {
    rondo::python::SpawnRequest request;
    rondo::detail::Address address;
    /// The instance that the spawner has made, until the first start takes it.
    std::uint64_t made;
    std::function<std::uint64_t()> next_instance;
  };

  explicit PythonActor(std::shared_ptr<Life> life);
  PythonActor(const PythonActor&) = delete;
  ~PythonActor();

  rondo::Task<> on_start();
  rondo::Task<> handle(const PythonCall& call, rondo::Reply<rondo::python::Outcome> reply);
  rondo::Task<> handle(rondo::python::StopNotice news);
  rondo::Task<> on_stop();

 private:
  rondo::python::InvocationPtr invocation(rondo::python::Invocation::Kind kind, std::string method);
  /// Throws the invocation's failure.
  rondo::Task<> perform(rondo::python::InvocationPtr invocation);

  std::shared_ptr<Life> life_;
  std::shared_ptr<rondo::python::ThreadPool> pool_ =
      rondo::python::ActorFactory::of_this_rank().pool;
  std::uint64_t instance_;
  rondo::python::InvocationPtr last_;
};
