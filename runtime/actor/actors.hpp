#pragma once
#include <rondo/runtime/actor/asks.hpp>
#include <rondo/runtime/actor/cell.hpp>
#include <rondo/runtime/net/network.hpp>

#include <list>
#include <map>
#include <string>

namespace rondo::detail {

/// A rank's actors, their names, and its asks that wait.
class Actors final : public ActorOwner {
 public:
  /// The way to the senders and askers of other ranks.
  class Remote {
   public:
    virtual ~Remote() = default;
    virtual void answer(ReplyTo asker, EnvelopePtr value) = 0;
    virtual void answer_with_error(ReplyTo asker, const Error& error) = 0;
    virtual void owe_credit(int peer, std::uint64_t actor, std::uint64_t bytes) = 0;
    /// Tells a sender that its message found no actor.
    virtual void report_gone(std::uint64_t actor, const Envelope& message, bool was_accepted) = 0;
  };

  Actors(Engine& engine, Network& network);
  static Actors& current();

  SlotMap<PendingAsk>& asks() noexcept { return asks_; }
  Actor* find(std::uint64_t id) const noexcept { return actors_.find(id); }

  /// Stops the rank's background tasks, lets its actors finish unless it has failed, and stops
  /// them.
  Task<> shut_down(bool is_terminating);
  /// For a failure during that.
  void cut_short();

  Address spawn(const ActorType& type, void* state, std::function<void*()> remake,
                const ActorOptions& options, Actor* parent);
  void run_in_background(Task<> task, std::string name);

  /// The actor at a local address, if it takes such messages now. Throws if the address is wrong.
  Actor* recipient(Address to, const MessageType& type) const {
    Actor* actor = find(to.id);
    if (actor == nullptr || !actor->accepts()) return nullptr;
    if (&actor->type() != &type.actor) [[unlikely]] {
      check_type(*actor, type);
    }
    return actor;
  }
  void check(Address to) const;
  /// Whether the running task holds up the mailbox of `actor`, which may be null.
  bool is_handling(const Actor* actor) const;
  void take_from_afar(std::uint64_t id, EnvelopePtr message);
  void turn_away(std::uint64_t id, EnvelopePtr message, bool was_accepted) override;
  Error stopped_error(Address actor, const ActorType& type) const;

  void answer(ReplyTo asker, EnvelopePtr value) override;
  void answer_with_error(ReplyTo asker, const Error& error) override;
  bool has_given_up(ReplyTo asker) const override;

  /// Answers with the address of the actor of this name, once there is one.
  void find_by_name(const std::string& name, std::string type_name, ReplyTo asker);
  /// Answers with the actor's failure, or none, once it has stopped.
  void watch(std::uint64_t id, Ending ending, ReplyTo asker);

  void add_metrics(std::vector<Metric>& all) const;

  Remote* remote = nullptr;

  int constructors_running = 0;

 private:
  struct Seeker {
    std::string type_name;
    ReplyTo asker;
  };
  std::uint64_t enrol(Actor& actor) override { return actors_.insert(actor); }
  void strike_off(Actor& actor) override;
  void count_restart(const Actor& actor) override { ++restarts_[labels_of(actor)]; }
  void remember_failure(std::uint64_t id, const Error& failure) override;
  void owe_credit(std::uint64_t id, const Envelope& message) override {
    remote->owe_credit(message.remote_sender, id, message.bytes);
  }

  using Labels = std::map<std::string, std::string>;
  static Labels labels_of(const Actor& actor) {
    return {{"type", actor.kind()}, {"name", std::string(actor.given_name())}};
  }
  static void check_type(const Actor& actor, const MessageType& type);
  void introduce(const Actor& actor, const Seeker& seeker);
  const Error* failure_of(std::uint64_t id) const;

  Network& network_;
  SlotMap<Actor> actors_;
  SlotMap<PendingAsk> asks_;
  Children roots_;
  std::map<std::string, Actor*, std::less<>> names_;
  std::multimap<std::string, Seeker, std::less<>> seekers_;
  std::list<std::pair<std::uint64_t, Error>> recent_failures_;
  /// For each slot of `actors_`, the highest id whose failure is no longer among those.
  std::map<std::uint32_t, std::uint64_t> forgotten_failures_;
  std::map<Labels, double> restarts_;
  TaskSet background_;
  bool closed_ = false;
};

}  // namespace rondo::detail
