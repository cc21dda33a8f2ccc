#pragma once
// The C++ actor behind each Python one. Its mailbox, supervision and links are the runtime's own.
#include <rondo/runtime/actor/spawner.hpp>

#include "crew.hpp"

namespace rondo::python {

/// All that it takes to make an actor, and to make it again.
struct Recipe {
  detail::SpawnOptions options;
  std::string kind;  ///< Its class's name.
  Parcel parcel;     ///< The class and its arguments.
};

/// What a spawner hears.
struct Birth {
  detail::Address actor;
  Outcome outcome;  ///< The constructor's.
};

/// Like `Stopped`, for `watch`.
struct News {
  detail::Address actor;
  std::string kind;
  std::optional<Error> error;
};

/// A rank's Python actors. It is for the rank alone.
class Nursery {
 public:
  static Nursery& of_this_rank() {
    return detail::Loop::current().engine().services.get<Nursery>();
  }
  ~Nursery();

  /// Until then, spawning waits.
  void open(std::shared_ptr<Crew> threads, std::shared_ptr<std::atomic<int>> count);
  /// On any rank. A `parent` must be of this one.
  Task<Birth> spawn(int rank, Recipe recipe, ErrandPtr parent);
  /// Does for these actors what a program's end does, which must be while Python can still run.
  Task<> close();

  std::shared_ptr<Crew> crew;

 private:
  Task<Birth> spawn_here(Recipe recipe, ErrandPtr parent);
  Task<> end_on_sigterm();

  detail::WaitQueue opened_;
  std::shared_ptr<std::atomic<int>> count_;         // Of those that have not stopped.
  std::map<std::uint64_t, detail::Address> roots_;  // Oldest first.
  std::uint64_t instances_ = 0;
  bool is_closed_ = false;

  friend struct Midwife;
};

/// While it lives, the calling task passes for the actor of a running errand.
class AsActor {
 public:
  explicit AsActor(const Errand& errand);
  AsActor(const AsActor&) = delete;
  ~AsActor() { detail::Loop::current().swap_fiber(outer_); }

 private:
  detail::Fiber* outer_;
};

}  // namespace rondo::python

// Reports show these two names.

struct PythonCall {
  std::string method;
  rondo::python::Parcel parcel;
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
    rondo::python::Recipe recipe;
    rondo::detail::Address address;
    std::uint64_t
        made;  ///< The instance that the spawner has made, until the first start takes it.
    std::function<std::uint64_t()> next_instance;
  };

  explicit PythonActor(std::shared_ptr<Life> life);
  PythonActor(const PythonActor&) = delete;
  ~PythonActor();

  rondo::Task<> on_start();
  rondo::Task<> handle(const PythonCall& call, rondo::Reply<rondo::python::Outcome> reply);
  rondo::Task<> handle(rondo::python::News news);
  rondo::Task<> on_stop();

 private:
  rondo::python::ErrandPtr errand(rondo::python::Errand::Kind kind, std::string method);
  /// Throws the errand's failure.
  rondo::Task<> perform(rondo::python::ErrandPtr errand);

  std::shared_ptr<Life> life_;
  std::shared_ptr<rondo::python::Crew> crew_ = rondo::python::Nursery::of_this_rank().crew;
  std::uint64_t instance_;
  rondo::python::ErrandPtr last_;
};
