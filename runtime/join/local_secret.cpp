#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/join/local_secret.hpp>
#include <rondo/runtime/net/keys.hpp>
#include <rondo/runtime/net/system_socket.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

Endpoint secret_socket_of(const Endpoint& rendezvous) {
  return {"@rondo-secret-" + to_text(rendezvous)};
}

Socket listen_beside(Platform& platform, const Endpoint& rendezvous) {
  try {
    return platform.listen(secret_socket_of(rendezvous));
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("cannot listen on {}: {}", to_text(rendezvous), error.what()));
  }
}

}  // namespace

LocalSecret::LocalSecret(Platform& platform, const Endpoint& rendezvous, TaskSet::Report report)
    : text_(random_token()),
      listener_(listen_beside(platform, rendezvous)),
      tasks_(std::move(report)) {
  tasks_.spawn_for(nullptr, serve(), "handing out the secret");
}

Task<> LocalSecret::serve() {
  for (;;) {
    co_await listener_->wait(Socket::Event::readable);
    while (Socket caller = listener_->try_accept()) {
      if (is_of_this_user(caller)) {
        caller.write_some(std::as_bytes(std::span(text_)));
      } else {
        log(LogLevel::info, [] { return std::string("turned away a process of another user"); });
      }
    }
  }
}

Task<std::optional<std::string>> LocalSecret::fetch(Platform& platform,
                                                    const Endpoint& rendezvous) {
  const Endpoint place = secret_socket_of(rendezvous);
  std::error_code error;
  Socket socket = co_await platform.connect(place, forever, error);
  if (error.value() == ECONNREFUSED) co_return std::nullopt;
  if (!socket) co_return "";
  if (!is_of_this_user(socket)) {
    throw Error(Code::invalid_argument,
                fmt::format("the job that meets at {} is another user's; use another port, or give "
                            "every rank the same RONDO_SECRET",
                            to_text(rendezvous)));
  }
  std::string secret(kTokenLength, '\0');
  try {
    co_await socket.read(std::as_writable_bytes(std::span(secret)));
  } catch (const Error& failure) {
    if (failure.code() != Code::rank_lost) throw;
    secret.clear();
  }
  co_return secret;
}

}  // namespace rondo::detail
