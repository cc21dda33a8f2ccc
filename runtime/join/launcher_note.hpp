#pragma once
#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/base/rank_set.hpp>

#include <optional>
#include <string>

// What a rank tells its own `rondo run`. A note is a datagram. It is queued before the rank exits,
// so it is there when the launcher hears of the exit, and it needs no network and no answer.

namespace rondo::detail {

struct LauncherNote {
  enum class Kind : std::uint8_t {
    lost,      ///< It has lost `ranks`, so the launcher blames those whichever exits first.
    evicted,   ///< It has evicted `ranks`.
    member,    ///< It admits newcomers, together with `ranks`, at the addresses in `text`.
    left,      ///< It has left the job in good order.
    finished,  ///< The job has finished.
    blocked,   ///< By what `text` says, or if that is empty, no longer.
  };

  Kind kind = Kind::lost;
  int rank = 0;
  RankSet ranks;
  std::string text;
  int process = 0;  ///< The launcher's number for the sender, which comes from its ticket.
};

/// The launcher's end.
class LauncherNotes {
 public:
  LauncherNotes();

  /// For RONDO_LAUNCHER. It says where notes go, and only those who know it can send one.
  std::string ticket_for(int process) const { return token_ + std::to_string(process); }
  /// Readable while notes wait. The kernel keeps few, so take them then.
  int descriptor() const noexcept { return socket_.get(); }
  std::optional<LauncherNote> next();

 private:
  std::string token_;
  Descriptor socket_;
};

/// Gives up quietly if no launcher takes the note within a second.
void send_note(const std::string& ticket, LauncherNote note);

}  // namespace rondo::detail
