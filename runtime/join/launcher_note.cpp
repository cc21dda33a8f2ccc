#include <rondo/runtime/join/launcher_note.hpp>
#include <rondo/runtime/net/keys.hpp>
#include <rondo/runtime/net/news.hpp>

#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <charconv>
#include <cstddef>

namespace rondo::detail {
namespace {

/// An abstract name. Anyone can list those, so it holds only the start of the ticket.
struct NoteAddress {
  explicit NoteAddress(std::string_view ticket) {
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

LauncherNotes::LauncherNotes()
    : token_(random_token()),
      socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "open a socket") {
  const NoteAddress address(token_);
  if (::bind(socket_.get(), address.get(), address.length) != 0) throw_errno("listen to the ranks");
}

std::optional<LauncherNote> LauncherNotes::next() {
  std::vector<std::byte> space(64 * std::size_t{1024});
  const Bytes token = std::as_bytes(std::span(token_));
  for (ssize_t size = 0; (size = ::recv(socket_.get(), space.data(), space.size(), 0)) >= 0;) {
    const Bytes datagram = Bytes(space).first(size);
    if (datagram.size() < token.size() || !same_bytes(datagram.first(token.size()), token))
      continue;
    try {
      return from_bytes<LauncherNote>(datagram.subspan(token.size()));
    } catch (const Error&) {
      continue;  // It is from another version of rondo.
    }
  }
  return std::nullopt;
}

void send_note(const std::string& ticket, LauncherNote note) {
  const Descriptor sender(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!sender || ticket.size() <= kTokenLength) return;
  const timeval patience{.tv_sec = 1};
  ::setsockopt(sender.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  std::from_chars(&ticket[kTokenLength], ticket.data() + ticket.size(), note.process);
  std::vector<std::byte> datagram = to_bytes(note);
  const Bytes token = std::as_bytes(std::span(ticket)).first(kTokenLength);
  datagram.insert(datagram.begin(), token.begin(), token.end());
  const NoteAddress address(ticket);
  ::sendto(sender.get(), datagram.data(), datagram.size(), MSG_NOSIGNAL, address.get(),
           address.length);
}

}  // namespace rondo::detail
