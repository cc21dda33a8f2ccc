#pragma once
#include <rondo/runtime/base/descriptor.hpp>

#include <map>
#include <string>

// A rank that loses another tells its own launcher at once, which then blames the other
// whichever of them exits first. The note is a datagram. It is queued before the rank exits, so it
// is there when the launcher hears of the exit, and it needs no network and no answer.

namespace rondo::detail {

/// The launcher's end.
class LossNotes {
 public:
  LossNotes();

  /// For RONDO_LAUNCHER. It says where notes go, and only those who know it can send one.
  const std::string& ticket() const noexcept { return ticket_; }
  /// Readable while notes wait. The kernel keeps few, so `collect` them then.
  int descriptor() const noexcept { return socket_.get(); }
  void collect();
  /// The rank that `rank` has said it lost, or -1.
  int lost_by(int rank);

 private:
  std::string ticket_;
  Descriptor socket_;
  std::map<int, int> lost_;
};

/// Gives up quietly if no launcher takes the note within a second.
void send_loss_note(const std::string& ticket, int rank, int lost) noexcept;

}  // namespace rondo::detail
