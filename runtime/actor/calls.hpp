#pragma once
#include <rondo/runtime/actor/envelope.hpp>
#include <rondo/runtime/actor_options.hpp>
#include <rondo/runtime/moved.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <functional>

// The calls that the typed skin makes into the compiled runtime. All act on the current rank.

namespace rondo::detail {

/// The answer, if the actor is on this rank, is idle, and needs no waiting to give it. Otherwise
/// null.
EnvelopePtr ask_at_once(Envelope& message);
/// What an ask of the runtime's own is for, in place of the actor and the message that it goes to.
struct AskPurpose {
  std::string subject;  ///< Completes "waits for ...".
  Wait::Kind kind = Wait::Kind::work;
  std::uint64_t blocker = 0;  ///< An actor of this rank that must go on first.
};
Task<EnvelopePtr> ask(EnvelopePtr message, const AskPurpose* purpose = nullptr);
/// Takes `message` unless it gives a refusal.
std::optional<Refusal> try_tell(EnvelopePtr& message);

void answer(ReplyTo asker, EnvelopePtr value);
void answer_with_error(ReplyTo asker, const Error& error);
/// A `Reply` has been moved.
void count_move(ReplyTo asker) noexcept;
/// For a slot that is destroyed unanswered.
void drop_slot(ReplyTo asker) noexcept;

/// Lives while an actor's constructor runs. That is on its spawner's fiber, so whatever it started
/// there would belong to the wrong owner.
struct Constructing {
  Constructing();
  Constructing(const Constructing&) = delete;
  Constructing& operator=(const Constructing&) = delete;
  ~Constructing();
};

enum class Parent : std::uint8_t { rank, this_actor };
/// Takes `state`. `remake` builds another for a restart, and may be empty otherwise.
Address spawn(const ActorType& type, void* state, std::function<void*()> remake,
              const ActorOptions& options, Parent parent);
/// Throws unless the running task belongs to the actor whose state this is.
Address address_of(const void* state);
void run_in_background(Task<> task, std::string name);

enum class Ending : std::uint8_t {
  none,
  drain,   ///< Take no more messages, and handle those that are queued.
  finish,  ///< The same, but in bounded time: see Drain.
  kill,    ///< Cancel the handler and drop the queue.
};
/// Asks for `ending`, and gives how the actor ended.
Task<Result<>> await_end(Address actor, Ending ending, Wait::Kind kind = Wait::Kind::work);
Task<Address> lookup(int rank, std::string name, const std::type_info& type);
Task<> linger();
void start_system_actors();

}  // namespace rondo::detail
