#pragma once
#include <rondo/runtime/detail/scope.hpp>
#include <rondo/runtime/transport/socket.hpp>

#include <optional>
#include <string>

// A job that meets on loopback needs no secret from its user. Whoever holds its meeting makes one,
// and hands it out on a Unix socket, where the kernel says which user is at the other end.

namespace rondo::detail {

class LocalSecret {
 public:
  /// Make it before listening at `meeting`, so that whoever reaches that finds this too. Throws
  /// `Code::system` if another process serves that meeting's secret.
  LocalSecret(Reactor& reactor, const Endpoint& meeting, Crew::Report report);

  const std::string& text() const noexcept { return text_; }
  /// It must be awaited before destruction.
  Task<> close() { return crew_.dismiss(); }

  /// Nothing if nobody serves one, and an empty text if a later try may do better. Throws
  /// `Code::invalid_argument` if the job is another user's.
  static Task<std::optional<std::string>> fetch(Reactor& reactor, const Endpoint& meeting);

 private:
  Task<> serve();

  std::string text_;
  Socket listener_;
  Crew crew_;
};

}  // namespace rondo::detail
