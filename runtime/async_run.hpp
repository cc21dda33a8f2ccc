#pragma once
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/host/asio_executor.hpp>
#include <rondo/runtime/host/hosted.hpp>
#include <rondo/runtime/options.hpp>

#include <asio/any_io_executor.hpp>
#include <asio/associated_cancellation_slot.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/dispatch.hpp>
#include <asio/execution/outstanding_work.hpp>
#include <asio/post.hpp>
#include <asio/prefer.hpp>
#include <asio/strand.hpp>

#include <exception>
#include <functional>
#include <memory>

namespace rondo {
namespace detail {

/// Makes a copyable function of an Asio completion handler, which completes as Asio's own
/// operations do: by way of `executor`, on the handler's executor. Both have work until then.
template <class Handler>
auto completion(Handler handler, const asio::any_io_executor& executor) {
  constexpr auto kTracked = asio::execution::outstanding_work_t::tracked_t();
  auto own = asio::prefer(asio::get_associated_executor(handler, executor), kTracked);
  return [own, way = asio::prefer(executor, kTracked),
          kept = std::make_shared<Handler>(std::move(handler))](auto... outcome) {
    auto call = [handler = std::move(*kept), ... outcome = std::move(outcome)]() mutable {
      std::move(handler)(std::move(outcome)...);
    };
    asio::post(way,
               [own, call = std::move(call)]() mutable { asio::dispatch(own, std::move(call)); });
  };
}

}  // namespace detail

/// Runs one rank on a host's Asio loop, on a strand of its own, and completes with
/// `void(std::exception_ptr)`, which is null unless the rank failed. The rank never spins or blocks
/// there, installs no signal handler, and leaves no work behind. Wrong options complete it too.
///
/// Terminal cancellation through the token fails the rank with `Code::cancelled`. If the loop is
/// destroyed first, the rank's tasks are unwound, and the other ranks see it as dead.
template <std::convertible_to<App> Program, class Chosen = Options, class Token>
auto async_run(const asio::any_io_executor& executor, Program&& app, Chosen&& options,
               Token&& token) {
  const auto start = [executor](auto handler, App program, const Options& chosen) {
    asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
    const auto connect = [&slot](std::function<void()> cancel) {
      if (!slot.is_connected()) return;
      slot.assign([cancel = std::move(cancel)](asio::cancellation_type type) {
        if ((type & asio::cancellation_type::terminal) != asio::cancellation_type::none) cancel();
      });
    };
    detail::start_hosted(std::make_unique<detail::AsioExecutor<>>(asio::make_strand(executor)),
                         std::move(program), chosen, connect,
                         detail::completion(std::move(handler), executor));
  };
  const auto initiate = [&] {
    return asio::async_initiate<Token, void(std::exception_ptr)>(
        start, token, App(std::forward<Program>(app)), Options(detail::pass(options)));
  };
  // With a plain function for a token, there is nothing to await.
  if constexpr (!std::is_void_v<decltype(initiate())>) {
    detail::refuse_owning_temporaries<Program, Chosen>();
  }
  return initiate();
}

template <std::convertible_to<App> Program, class Token>
auto async_run(const asio::any_io_executor& executor, Program&& app, Token&& token) {
  const Options none;
  return async_run(executor, std::forward<Program>(app), none, std::forward<Token>(token));
}

}  // namespace rondo
