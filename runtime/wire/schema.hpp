#pragma once
#include <rondo/runtime/wire/codec.hpp>

#include <algorithm>
#include <limits>
#include <string>
#include <typeinfo>

// A type's *schema* is a text that differs wherever the compiler shows two definitions to differ:
// in structure, or in the names of types, fields and enumerators. g++ and clang give the same one,
// except for a packed struct, whose fields only clang can reach.

namespace rondo::detail {

// An enum's values can only be tried one by one. Those of an enum with no fixed type must be within
// its range, which clang checks from version 20 on, and warns of before.
#pragma GCC diagnostic push
#if defined(__clang__)
#if __has_warning("-Wenum-constexpr-conversion")
#pragma GCC diagnostic ignored "-Wenum-constexpr-conversion"
#endif
#endif

template <auto>
struct SpeltValue;
template <class... T>
const char* spell_types() {
  return __PRETTY_FUNCTION__;
}
/// A text in which the compiler has written out each of these.
template <auto... kValue>
const char* spell() {
  return spell_types<SpeltValue<kValue>..., SpeltValue<0>>();
}
/// Appends the place and the name of each value in such a text that has a name.
void write_names(std::string& schema, std::string_view spelling);

template <class E>
struct Enumerators {
  using Number = std::underlying_type_t<E>;
  static constexpr int kBits = std::numeric_limits<Number>::digits;
  static constexpr int kBelowZero = std::is_signed_v<Number> ? 128 : 0;
  static constexpr int kInARow = kBelowZero + (1 << std::min(kBits, 10));
  static constexpr int kTried = kInARow + std::max(kBits - 10, 0);

  /// From -128 to 1,023, and then each power of two.
  static constexpr Number tried(int index) {
    if (index < kInARow) return static_cast<Number>(index - kBelowZero);
    return static_cast<Number>(1ULL << (index - kInARow + 10));
  }
  template <Number kNumber>
  static constexpr auto value() {
    if constexpr (requires { typename Constants<static_cast<E>(kNumber)>; }) {
      return static_cast<E>(kNumber);
    } else {
      return 0;
    }
  }
  template <int... kIndex>
  static const char* spelling(std::integer_sequence<int, kIndex...> /*indices*/) {
    if constexpr (requires { E{Number()}; }) {
      return spell<static_cast<E>(tried(kIndex))...>();
    } else {
      return spell<value<tried(kIndex)>()...>();
    }
  }
};

#pragma GCC diagnostic pop

template <class T, std::size_t... kIndex>
const char* spell_fields(std::index_sequence<kIndex...> /*indices*/) {
  return spell<field_address<T, kIndex>()...>();
}

/// Whether its parts can be looked at. `kAnyType` is for a type that need not be fit for a message.
template <class T, bool kAnyType>
constexpr bool has_parts() {
  if constexpr (kAnyType && !Hooked<T> && std::is_class_v<T> && std::is_aggregate_v<T>) {
    if constexpr (HoldsUnion<T>) {
      return false;
    } else {
      return requires { typename Codec<T>::Parts; };
    }
  } else {
    return requires { typename Codec<T>::Parts; };
  }
}

template <class T, bool kAnyType = false, class... Outer>
void write_schema(std::string& schema) {
  if constexpr ((std::same_as<T, Outer> || ...)) {
    schema += '^';
  } else if constexpr (!has_parts<T, kAnyType>()) {
    schema += name_of(typeid(T)) + std::to_string(sizeof(T));
  } else {
    constexpr char kKind = Codec<T>::kKind;
    schema += kKind;
    if constexpr (requires { Codec<T>::kSize; }) schema += std::to_string(Codec<T>::kSize);
    // A duration's unit is in its name, and so is the type of an ActorRef's actor.
    if constexpr (std::string_view("seh@").find(kKind) != std::string_view::npos) {
      schema += name_of(typeid(T));
    }
    if constexpr (kKind == 's') {
      write_names(schema, spell_fields<T>(std::make_index_sequence<kFieldCount<T>>()));
    } else if constexpr (kKind == 'e') {
      using Values = Enumerators<T>;
      write_names(schema, Values::spelling(std::make_integer_sequence<int, Values::kTried>()));
    }
    schema += '(';
    [&]<class... Part>(Types<Part...>) {
      (write_schema<Part, kAnyType, T, Outer...>(schema), ...);
    }(typename Codec<T>::Parts());
    schema += ')';
  }
}

}  // namespace rondo::detail
