#pragma once
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <string_view>

namespace rondo {

/// What becomes of an actor when a handler, a hook or a background task of its own throws, or when
/// a child escalates. An asker always gets the error first.
enum class OnFailure : std::uint8_t {
  report,    ///< If an asker got the error, carry on. Otherwise escalate.
  restart,   ///< Build the actor anew from its arguments. Its references and its mailbox stay.
  stop,      ///< Stop. Watchers get the error, and the parent carries on.
  escalate,  ///< Stop, and fail the parent with the error. Where that is the rank, the rank ends.
};

/// These may come before an actor's own arguments wherever one is spawned.
struct ActorOptions {
  /// For `Rank::lookup`. It is copied, and must be free on the actor's rank.
  std::string_view name{};
  /// How many messages from any one rank may wait before their senders have to.
  std::uint32_t mailbox = 256;
  OnFailure on_failure = OnFailure::report;
  /// One more failure than this within `restart_window` escalates. Time spent in `backoff` does not
  /// count towards the window.
  int max_restarts = 3;
  Duration restart_window = std::chrono::minutes(1);
  /// The pause before a restart. It doubles with each restart in the window, up to `max_backoff`.
  Duration backoff = std::chrono::milliseconds(10);
  Duration max_backoff = std::chrono::seconds(10);
};

/// Why `try_tell` did not send.
enum class Refusal : std::uint8_t { mailbox_full, stopped, rank_lost };

}  // namespace rondo
