#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/detail/log.hpp>
#include <rondo/runtime/launch/local_secret.hpp>
#include <rondo/runtime/transport/handshake.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

Endpoint secret_socket_of(const Endpoint& meeting) { return {"@rondo-secret-" + to_text(meeting)}; }

Socket listen_beside(Reactor& reactor, const Endpoint& meeting) {
  try {
    return Socket::listen(reactor, secret_socket_of(meeting));
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("cannot listen on {}: {}", to_text(meeting), error.what()));
  }
}

}  // namespace

LocalSecret::LocalSecret(Reactor& reactor, const Endpoint& meeting, Crew::Report report)
    : text_(random_token()), listener_(listen_beside(reactor, meeting)), crew_(std::move(report)) {
  crew_.spawn_for(nullptr, serve(), "handing out the secret");
}

Task<> LocalSecret::serve() {
  for (;;) {
    co_await listener_.wait(Socket::Event::readable);
    while (Socket caller = listener_.try_accept()) {
      if (caller.is_of_this_user()) {
        caller.write_some(std::as_bytes(std::span(text_)));
      } else {
        log(Level::info, [] { return std::string("turned away a process of another user"); });
      }
    }
  }
}

Task<std::optional<std::string>> LocalSecret::fetch(Reactor& reactor, const Endpoint& meeting) {
  const Endpoint place = secret_socket_of(meeting);
  std::error_code error;
  Socket socket = co_await Socket::connect(reactor, place, forever, error);
  if (error.value() == ECONNREFUSED) co_return std::nullopt;
  if (!socket) co_return "";
  if (!socket.is_of_this_user()) {
    throw Error(Code::invalid_argument,
                fmt::format("the job that meets at {} is another user's; use another port, or give "
                            "every rank the same RONDO_SECRET",
                            to_text(meeting)));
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
