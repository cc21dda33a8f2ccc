#pragma once
#include <rondo/runtime/net/platform.hpp>
#include <rondo/runtime/task/scope.hpp>

#include <optional>
#include <string>

// A job that meets on loopback needs no secret from its user. Whoever holds its rendezvous makes
// one, and hands it out on a Unix socket, where the kernel says which user is at the other end.

namespace rondo::detail {

class LocalSecret {
 public:
  /// Make it before listening at `rendezvous`, so that whoever reaches that finds this too. Throws
  /// `Code::system` if another process serves that rendezvous' secret.
  LocalSecret(Platform& platform, const Endpoint& rendezvous, TaskSet::Report report);

  const std::string& text() const noexcept { return text_; }
  /// It must be awaited before destruction.
  Task<> close() { return tasks_.dismiss(); }

  /// Nothing if nobody serves one, and an empty text if a later try may do better. Throws
  /// `Code::invalid_argument` if the job is another user's.
  static Task<std::optional<std::string>> fetch(Platform& platform, const Endpoint& rendezvous);

 private:
  Task<> serve();

  std::string text_;
  Socket listener_;
  TaskSet tasks_;
};

}  // namespace rondo::detail
