#pragma once
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// Finds the fields of a plain struct, so that a message needs no macro. C++20 can count them, by
// trying ever more initialisers, and bind them, but only to a list of names that is written out.

// clang-format off
#define RONDO_LIST_1(F) F(1)
#define RONDO_LIST_2(F) RONDO_LIST_1(F), F(2)
#define RONDO_LIST_3(F) RONDO_LIST_2(F), F(3)
#define RONDO_LIST_4(F) RONDO_LIST_3(F), F(4)
#define RONDO_LIST_5(F) RONDO_LIST_4(F), F(5)
#define RONDO_LIST_6(F) RONDO_LIST_5(F), F(6)
#define RONDO_LIST_7(F) RONDO_LIST_6(F), F(7)
#define RONDO_LIST_8(F) RONDO_LIST_7(F), F(8)
#define RONDO_LIST_9(F) RONDO_LIST_8(F), F(9)
#define RONDO_LIST_10(F) RONDO_LIST_9(F), F(10)
#define RONDO_LIST_11(F) RONDO_LIST_10(F), F(11)
#define RONDO_LIST_12(F) RONDO_LIST_11(F), F(12)
#define RONDO_LIST_13(F) RONDO_LIST_12(F), F(13)
#define RONDO_LIST_14(F) RONDO_LIST_13(F), F(14)
#define RONDO_LIST_15(F) RONDO_LIST_14(F), F(15)
#define RONDO_LIST_16(F) RONDO_LIST_15(F), F(16)
#define RONDO_LIST_17(F) RONDO_LIST_16(F), F(17)
#define RONDO_LIST_18(F) RONDO_LIST_17(F), F(18)
#define RONDO_LIST_19(F) RONDO_LIST_18(F), F(19)
#define RONDO_LIST_20(F) RONDO_LIST_19(F), F(20)
#define RONDO_LIST_21(F) RONDO_LIST_20(F), F(21)
#define RONDO_LIST_22(F) RONDO_LIST_21(F), F(22)
#define RONDO_LIST_23(F) RONDO_LIST_22(F), F(23)
#define RONDO_LIST_24(F) RONDO_LIST_23(F), F(24)
#define RONDO_LIST_25(F) RONDO_LIST_24(F), F(25)
#define RONDO_EACH_COUNT(F) \
  F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) \
  F(13) F(14) F(15) F(16) F(17) F(18) F(19) F(20) F(21) F(22) F(23) F(24)
#define RONDO_BRACES(I) {}
#define RONDO_NAME(I) field##I
#define RONDO_TRY(N) if constexpr (!requires { T{RONDO_LIST_##N(RONDO_BRACES)}; }) return (N) - 1; else
#define RONDO_BIND(N)                              \
  if constexpr (kFieldCount<Plain> == (N)) {       \
    auto& [RONDO_LIST_##N(RONDO_NAME)] = value;    \
    return visit(RONDO_LIST_##N(RONDO_NAME));      \
  } else

namespace rondo::detail {

inline constexpr int kMostFields = 24;

template <class T>
constexpr int count_fields() {
  if constexpr (std::is_empty_v<T>) return 0; else
  RONDO_EACH_COUNT(RONDO_TRY) RONDO_TRY(25) return kMostFields + 1;
}
template <class T>
inline constexpr int kFieldCount = count_fields<T>();

/// Calls `visit` with a reference to each field of `value`.
template <class T, class Visit>
constexpr auto with_fields([[maybe_unused]] T& value, Visit visit) {
  using Plain = std::remove_const_t<T>;
  RONDO_EACH_COUNT(RONDO_BIND) return visit();
}
// clang-format on

template <class T>
struct AnyBaseOf {
  template <class Base>
    requires(std::is_base_of_v<Base, T> && !std::same_as<Base, T>)
  operator Base() const;
};

template <class T>
constexpr bool is_unnamed() {
  const std::string_view name = __PRETTY_FUNCTION__;
  return name.ends_with("<unnamed struct>]") || name.find("(anonymous struct at") != name.npos;
}

/// Stands for a member that may be anonymous. To bind the fields of its struct does not compile.
struct AnyUnion {
  template <class Field>
    requires(std::is_union_v<Field> || is_unnamed<Field>())
  operator Field() const;
};

// clang-format off
#define RONDO_PROBE(N) requires { T{RONDO_LIST_##N(RONDO_BRACES), AnyUnion{}}; } ||
template <class T>
concept HoldsUnion = RONDO_EACH_COUNT(RONDO_PROBE) requires { T{AnyUnion{}}; };
// clang-format on

/// A T that is never made, for the addresses of its fields.
template <class T>
union Unmade {
  constexpr Unmade() : none() {}
  constexpr ~Unmade() {}
  char none;
  T value;
};
template <class T>
inline constinit Unmade<T> unmade;

/// No constant for a bit-field, or a field of a packed struct, as those are bound to copies.
template <class T, std::size_t kIndex>
constexpr auto field_address() {
  return with_fields(unmade<T>.value, [](const auto&... field) {
    return std::get<kIndex>(std::tuple<decltype(&field)...>(__builtin_addressof(field)...));
  });
}

template <auto...>
struct Constants {};

template <class T, std::size_t... kIndex>
constexpr bool fields_have_addresses(std::index_sequence<kIndex...> /*indices*/) {
  return requires { typename Constants<field_address<T, kIndex>()...>; };
}

/// A struct whose fields `with_fields` can reach, and which can be built by assigning to them.
template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T> && requires { T{}; } &&
                      std::is_move_assignable_v<T> && !requires { T{AnyBaseOf<T>{}}; } &&
                      kFieldCount<T> <= kMostFields &&
                      fields_have_addresses<T>(std::make_index_sequence<kFieldCount<T>>());

}  // namespace rondo::detail

#undef RONDO_EACH_COUNT
#undef RONDO_BRACES
#undef RONDO_NAME
#undef RONDO_TRY
#undef RONDO_BIND
#undef RONDO_PROBE
