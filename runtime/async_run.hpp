#pragma once
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/options.hpp>

#include <asio/any_io_executor.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/execution/outstanding_work.hpp>
#include <asio/post.hpp>
#include <asio/prefer.hpp>

#include <exception>
#include <functional>
#include <memory>

namespace rondo {
namespace detail {

void start_hosted(const asio::any_io_executor& executor, App app, const Options& options,
                  std::function<void(std::exception_ptr)> done);

/// Makes a copyable function of an Asio completion handler. It runs the handler on the handler's
/// own executor, or else on `fallback`, and keeps that executor from running out of work until
/// then.
template <class Handler, class Executor>
auto completion(Handler handler, const Executor& fallback) {
  auto executor = asio::prefer(asio::get_associated_executor(handler, fallback),
                               asio::execution::outstanding_work.tracked);
  return [executor, kept = std::make_shared<Handler>(std::move(handler))](auto... outcome) {
    asio::post(executor, [kept, ... outcome = std::move(outcome)]() mutable {
      std::move (*kept)(std::move(outcome)...);
    });
  };
}

}  // namespace detail

/// Runs one rank on a host's Asio loop, on a strand of its own, and completes with
/// `void(std::exception_ptr)`, which is null unless the rank failed. The rank never spins or blocks
/// there, installs no signal handler, and leaves no work behind. Wrong options complete it too.
template <class Token>
auto async_run(const asio::any_io_executor& executor, App app, const Options& options,
               Token&& token) {
  const auto start = [executor](auto handler, App program, const Options& chosen) {
    detail::start_hosted(executor, std::move(program), chosen,
                         detail::completion(std::move(handler), executor));
  };
  return asio::async_initiate<Token, void(std::exception_ptr)>(start, token, std::move(app),
                                                               options);
}

template <class Token>
auto async_run(const asio::any_io_executor& executor, App app, Token&& token) {
  return async_run(executor, std::move(app), Options(), std::forward<Token>(token));
}

}  // namespace rondo
