#pragma once
#include <rondo/runtime/actor/calls.hpp>
#include <rondo/runtime/actor/mailbox.hpp>
#include <rondo/runtime/base/slot_map.hpp>
#include <rondo/runtime/task/engine.hpp>

namespace rondo::detail {

class Actor;
class Drain;
struct AmongSiblings;
using Children = List<Actor, AmongSiblings>;

/// The refusal that an actor meets when it sends to itself, or to an ancestor, as that stops it.
struct OwnEnd : Error {
  explicit OwnEnd(const Error& refusal) : Error(refusal) {}
};

/// What an actor needs of its rank.
class ActorOwner {
 public:
  // The runtime's own actors, which have the same ids on every rank.
  static constexpr std::uint64_t kRegistryId = SlotMap<Actor>::first_id(0);
  static constexpr std::uint64_t kSpawnerId = SlotMap<Actor>::first_id(1);
  static constexpr bool is_system_actor(std::uint64_t id) noexcept {
    return id == kRegistryId || id == kSpawnerId;
  }

  explicit ActorOwner(Engine& engine) : engine_(engine) {}
  virtual ~ActorOwner() = default;
  Engine& engine() const noexcept { return engine_; }

  /// Gives the actor's id.
  virtual std::uint64_t enrol(Actor& actor) = 0;
  virtual void strike_off(Actor& actor) = 0;
  virtual void count_restart(const Actor& actor) = 0;
  virtual void remember_failure(std::uint64_t id, const Error& failure) = 0;
  /// A message from another rank has left the mailbox.
  virtual void owe_credit(std::uint64_t id, const Envelope& message) = 0;
  /// Disposes of a message that its actor will never handle.
  virtual void turn_away(std::uint64_t id, EnvelopePtr message, bool was_accepted) = 0;
  virtual void answer(ReplyTo asker, EnvelopePtr value) = 0;
  virtual void answer_with_error(ReplyTo asker, const Error& error) = 0;
  virtual bool has_given_up(ReplyTo asker) const = 0;

 protected:
  Engine& engine_;
};

/// One actor's life: starting, handling, failing, restarting and stopping. Each of these is a run
/// of the actor's fiber, so an idle actor has no coroutine frame. It deletes itself when it has
/// stopped.
class Actor final : public Fiber, public Listed<AmongSiblings> {
 public:
  Actor(ActorOwner& owner, const ActorType& type, void* state, std::function<void*()> remake,
        const ActorOptions& options, Actor* parent);
  ~Actor() override;

  Address address() const noexcept;
  const ActorType& type() const noexcept { return type_; }
  const void* state() const noexcept { return state_; }
  std::string name() const override;
  /// Its type's name, or what `call_it` has put in its place.
  std::string kind() const;
  void call_it(std::string kind);
  /// The name that it was given, if any.
  std::string_view given_name() const noexcept;

  bool accepts() const noexcept { return ending_ == Ending::none; }
  Mailbox& mailbox() noexcept { return mailbox_; }
  [[gnu::always_inline]] void receive(EnvelopePtr message) {
    mailbox_.push(std::move(message));
    if (!active()) advance();
  }
  /// For an idle actor, and a plain handler that returns its answer: gives that, or throws.
  EnvelopePtr answer_at_once(Envelope& message);
  bool has_in_hand(ReplyTo slot) const noexcept;
  /// Takes back a slot that the running handler dropped, so that its asker hears why. False if the
  /// slot is for another message.
  bool take_back(ReplyTo slot) noexcept;

  /// `failure`, as others should hear of it. `doing` is such as "while stopping".
  Error blame(const std::string& doing, const std::exception_ptr& failure) const;

  void end(Ending ending);
  /// Whether the actor with that id is this one, or an ancestor whose stop is the cause of its own.
  bool ends_with(std::uint64_t id) const noexcept;
  /// A failure that no asker can get: a child's, or a background task's.
  void fail(const Error& error);
  void add_watcher(ReplyTo watcher);
  void run_in_background(Task<> task, std::string name);
  Children& children();

  /// Ends each of `children`, the youngest first, and waits for it even when cancelled.
  static Task<> end_all(Children& children, Ending ending);

 private:
  friend Drain;
  class ChildWait;
  enum class Phase : std::uint8_t { starting, running, stopping };
  struct Rare;
  Rare& rare();
  /// From the first call on, the actor's work is bounded in time.
  Drain& drain();
  /// Drops all that is left, and escalates whatever the policy.
  void abort(const Error& cause);

  void finished(std::exception_ptr failure) override;
  /// Starts the fiber on whatever comes next, if anything does.
  void advance();
  Task<> start();
  Task<> serve();
  /// Stops at the first message whose handler is a coroutine, and gives that.
  EnvelopePtr serve_plain_handlers();
  void conclude(Envelope& message, const std::exception_ptr& failure);
  /// Deals with a handler's failure, and gives it as its asker should hear it.
  Error handler_failed(const Envelope& message, const std::exception_ptr& failure);
  Task<> recover();
  /// Empty if the actor has failed too often.
  std::optional<Duration> next_backoff();
  Task<> tear_down(Ending children_ending);
  Task<> wind_up();
  void depart();

  [[no_unique_address]] Mailbox mailbox_;  // The next four fit in its padding.
  Phase phase_ = Phase::starting;
  Ending ending_ = Ending::none;
  bool started_ = false;   // `on_start` has succeeded, so `on_stop` is due.
  bool troubled_ = false;  // `Rare::trouble` is waiting to be dealt with.
  ActorOwner& owner_;
  const ActorType& type_;
  void* state_;
  std::uint64_t id_;
  Actor* parent_;
  Envelope* in_hand_ = nullptr;
  std::unique_ptr<Rare> rare_;  // What most actors do without.
};

}  // namespace rondo::detail
