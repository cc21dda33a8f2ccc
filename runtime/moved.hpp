#pragma once
#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

// In an expression that holds `co_await`, g++ before 13 destroys a temporary aggregate or lambda
// twice. A function cannot tell a temporary from `std::move(x)`, so on that compiler rondo's calls
// refuse both if the value owns something, and take `rondo::moved(x)`.

namespace rondo {
namespace detail {

template <class T>
struct Moved {
  T* value;
};

template <class T>
struct Unwrapped {
  using type = T;
};
template <class T>
struct Unwrapped<Moved<T>> {
  using type = T;
};
/// What an argument stands for.
template <class Arg>
using Passed = typename Unwrapped<std::decay_t<Arg>>::type;

template <class Arg>
decltype(auto) pass(Arg&& arg) {
  if constexpr (std::is_same_v<Passed<Arg>, std::decay_t<Arg>>) {
    return std::forward<Arg>(arg);
  } else {
    return std::move(*arg.value);
  }
}

/// For a parameter's type, as a forwarding reference deduces it. An lvalue is never one.
template <class Arg>
inline constexpr bool kDestroyedTwice = false;

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
template <class T>
constexpr bool is_lambda() {
  const std::string_view name = __PRETTY_FUNCTION__;  // Ends in "[with T = f()::<lambda(int)>]".
  return name.ends_with(")>]") && name.find("<lambda(") != std::string_view::npos;
}

template <class T>
  requires(std::is_class_v<T> && !std::is_const_v<T> && (std::is_aggregate_v<T> || is_lambda<T>()))
inline constexpr bool kDestroyedTwice<T> = !std::is_trivially_destructible_v<T>;
template <class T>
inline constexpr bool kDestroyedTwice<const T> = kDestroyedTwice<T>;
// These are usually made of such a temporary, on the spot.
template <class... T>
inline constexpr bool kDestroyedTwice<std::variant<T...>> = (kDestroyedTwice<T> || ...);
template <class... T>
inline constexpr bool kDestroyedTwice<std::tuple<T...>> = (kDestroyedTwice<T> || ...);
template <class A, class B>
inline constexpr bool kDestroyedTwice<std::pair<A, B>> = kDestroyedTwice<A> || kDestroyedTwice<B>;
template <class T>
inline constexpr bool kDestroyedTwice<std::optional<T>> = kDestroyedTwice<T>;
template <class Signature>
inline constexpr bool kDestroyedTwice<std::function<Signature>> = true;
template <>
inline constexpr bool kDestroyedTwice<std::any> = true;
#endif

template <class... Args>
constexpr void refuse_owning_temporaries() {
  static_assert(!(kDestroyedTwice<Args> || ...),
                "rondo: g++ 12 can destroy this temporary twice, as it owns something. Give it a "
                "name and pass rondo::moved(name), or have a message built in place, as in "
                "ask<Greet>(name) for ask(Greet{name})");
}

/// What a call does with each argument that it keeps: `T kept = take(std::forward<Arg>(arg))`.
template <class Arg>
Passed<Arg> take(Arg&& arg) {
  refuse_owning_temporaries<Arg>();
  return pass(std::forward<Arg>(arg));
}

/// A function that can be called with these, perhaps inside `moved`.
template <class Arg, class... Parameters>
concept Callable = std::invocable<Passed<Arg>&, Parameters...>;

}  // namespace detail

/// Passes a named value to one of rondo's calls as `std::move` would. It is for g++ 12, on which
/// they refuse a struct or a lambda that owns something and may be a temporary.
template <class T>
detail::Moved<T> moved(T& value) noexcept {
  return {std::addressof(value)};
}

}  // namespace rondo
