#include <rondo/runtime/join/loss_note.hpp>
#include <rondo/runtime/net/keys.hpp>

#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <array>
#include <cstddef>

namespace rondo::detail {
namespace {

struct LossNote {
  std::array<char, 64> ticket{};
  int rank = 0;
  int lost = 0;
};

/// An abstract name. Anyone can list those, so it holds only the start of the ticket.
struct LossNoteAddress {
  explicit LossNoteAddress(std::string_view ticket) {
    char* end = name.sun_path + 1;
    end += std::string_view("rondo-").copy(end, 6);
    end += ticket.copy(end, 16);
    length = offsetof(sockaddr_un, sun_path) + (end - name.sun_path);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }

  sockaddr_un name{.sun_family = AF_UNIX};
  socklen_t length;
};

}  // namespace

LossNotes::LossNotes()
    : ticket_(random_token()),
      socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "open a socket") {
  const LossNoteAddress address(ticket_);
  if (::bind(socket_.get(), address.get(), address.length) != 0) throw_errno("listen to the ranks");
}

void LossNotes::collect() {
  LossNote note;
  for (ssize_t size = 0; (size = ::recv(socket_.get(), &note, sizeof note, MSG_TRUNC)) >= 0;) {
    if (size == sizeof note &&
        same_bytes(bytes_of(note.ticket), std::as_bytes(std::span(ticket_)))) {
      lost_[note.rank] = note.lost;
    }
  }
}

int LossNotes::lost_by(int rank) {
  collect();
  const auto found = lost_.find(rank);
  return found == lost_.end() ? -1 : found->second;
}

void send_loss_note(const std::string& ticket, int rank, int lost) noexcept {
  const Descriptor sender(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!sender) return;
  const timeval patience{.tv_sec = 1};
  ::setsockopt(sender.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  LossNote note{.rank = rank, .lost = lost};
  ticket.copy(note.ticket.data(), note.ticket.size());
  const LossNoteAddress address(ticket);
  ::sendto(sender.get(), &note, sizeof note, MSG_NOSIGNAL, address.get(), address.length);
}

}  // namespace rondo::detail
