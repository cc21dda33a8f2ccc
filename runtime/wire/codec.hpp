#pragma once
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/wire.hpp>
#include <rondo/runtime/wire/fields.hpp>
#include <rondo/runtime/wire/stream.hpp>

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

// The encoding is little-endian and has no padding. Fields follow one another. A container starts
// with its length in 8 bytes, an optional with 1 byte, and a variant with its index in 4.

namespace rondo {

template <>
struct Wire<Error> {
  using Form = std::tuple<Code, std::string, std::vector<int>, std::string>;
  static Form to_wire(const Error& error) {
    return {error.code(), error.what(), error.ranks(), error.operation()};
  }
  static Error from_wire(Form form) {
    auto& [code, message, ranks, operation] = form;
    return {code, message, std::move(ranks), std::move(operation)};
  }
};

template <class Count, class Period>
struct Wire<std::chrono::duration<Count, Period>> {
  using Length = std::chrono::duration<Count, Period>;
  static Count to_wire(Length length) { return length.count(); }
  static Length from_wire(Count count) { return Length(count); }
};

namespace detail {

template <class... T>
struct Types {};

/// One specialisation for each kind of type. `Parts` are the types that it is made of, and `kKind`
/// tells it from other kinds with the same parts.
template <class T>
struct Codec {};

template <class T, class... Outer>
constexpr bool has_wire_form() {
  if constexpr ((std::same_as<T, Outer> || ...)) {
    return true;  // A recursive type is as good as its other parts.
  } else if constexpr (requires { typename Codec<T>::Parts; }) {
    return []<class... Part>(Types<Part...>) {
      return (has_wire_form<Part, T, Outer...>() && ...);
    }(typename Codec<T>::Parts());
  } else {
    return false;
  }
}

/// Whether a T's bytes in memory are its wire form, whatever they are.
template <class T>
constexpr bool is_flat() {
  if constexpr (requires { Codec<T>::flat(); }) {
    return Codec<T>::flat();
  } else {
    return false;
  }
}

/// A block's place must not change when the decoded value is moved, and a move that may throw is
/// usually a copy.
template <class T>
inline constexpr bool kMayCopy = !std::is_array_v<T> && (!std::is_nothrow_move_constructible_v<T> ||
                                                         !std::is_nothrow_move_assignable_v<T>);

template <class T>
void encode(Encoder& out, const T& value) {
  if constexpr (is_flat<T>()) {
    out.write(bytes_of(value));
  } else {
    const Stream::Deeper deeper(out, Code::invalid_argument);
    const Stream::Inline whole(out, kMayCopy<T>);
    Codec<T>::encode(out, value);
  }
}

template <class T>
T decode(Decoder& in) {
  if constexpr (is_flat<T>()) {
    T value{};
    in.read(mutable_bytes_of(value));
    return value;
  } else {
    const Stream::Deeper deeper(in, Code::protocol);
    const Stream::Inline whole(in, kMayCopy<T>);
    return Codec<T>::decode(in);
  }
}

template <class T>
void decode_into(Decoder& in, T& place) {
  if constexpr (std::is_array_v<T>) {
    for (auto& element : place) decode_into(in, element);
  } else {
    place = decode<T>(in);
  }
}

template <class T>
concept Hooked = requires(const T& value) { Wire<T>::to_wire(value); };

template <Hooked T>
struct Codec<T> {
  using Form = std::remove_cvref_t<decltype(Wire<T>::to_wire(std::declval<const T&>()))>;
  using Parts = Types<Form>;
  static constexpr char kKind = 'h';

  static void encode(Encoder& out, const T& value) {
    const Stream::Inline whole(out, true);
    detail::encode<Form>(out, Wire<T>::to_wire(value));
  }
  static T decode(Decoder& in) {
    const Stream::Inline whole(in, true);
    return Wire<T>::from_wire(detail::decode<Form>(in));
  }
};

template <class T>
  requires(!Hooked<T> && (std::is_arithmetic_v<T> || std::is_enum_v<T>))
struct Codec<T> {
  using Parts = Types<>;
  static constexpr char kKind = std::is_floating_point_v<T> ? 'f'
                                : std::same_as<T, char>     ? 'c'
                                : std::is_enum_v<T>         ? 'e'
                                : std::is_signed_v<T>       ? 'i'
                                                            : 'u';
  static constexpr std::size_t kSize = sizeof(T);
  static constexpr bool flat() { return true; }
};

template <>
struct Codec<bool> {
  using Parts = Types<>;
  static constexpr char kKind = 'b';

  static void encode(Encoder& out, bool value) { out.write(bytes_of(value)); }
  static bool decode(Decoder& in) { return detail::decode<std::uint8_t>(in) != 0; }
};

template <class Array, class T, std::size_t N>
struct ArrayCodec {
  using Parts = Types<T>;
  static constexpr char kKind = 'a';
  static constexpr std::size_t kSize = N;
  static constexpr bool flat() { return N == 0 || is_flat<T>(); }

  static void encode(Encoder& out, const Array& array) {
    for (const T& element : array) detail::encode(out, element);
  }
};

template <class T, std::size_t N>
struct Codec<T[N]> : ArrayCodec<T[N], T, N> {};  // NOLINT(modernize-avoid-c-arrays)

template <std::default_initializable T, std::size_t N>
struct Codec<std::array<T, N>> : ArrayCodec<std::array<T, N>, T, N> {
  static std::array<T, N> decode(Decoder& in) {
    std::array<T, N> array{};
    for (T& element : array) decode_into(in, element);
    return array;
  }
};

struct FieldTypes {
  template <class... Field>
  Types<Field...> operator()(Field&... /*fields*/) const {
    return {};
  }
};

template <class T>
  requires(!Hooked<T> && !requires { std::tuple_size<T>::value; } && PlainStruct<T>)
struct Codec<T> {
  using Parts = decltype(with_fields(std::declval<T&>(), FieldTypes()));
  static constexpr char kKind = 's';

  static constexpr bool flat() {
    return []<class... Field>(Types<Field...>) {
      if constexpr (std::is_trivially_copyable_v<T>) {
        const bool unpadded = (sizeof(Field) + ... + 0) == sizeof(T);
        return unpadded && (is_flat<Field>() && ...);
      } else {
        return false;
      }
    }(Parts());
  }
  static void encode(Encoder& out, const T& value) {
    if constexpr (std::is_empty_v<T>) detail::encode(out, false);  // Every value takes a byte.
    with_fields(value, [&](const auto&... field) { (detail::encode(out, field), ...); });
  }
  static T decode(Decoder& in) {
    if constexpr (std::is_empty_v<T>) detail::decode<bool>(in);
    T value{};
    with_fields(value, [&](auto&... field) { (decode_into(in, field), ...); });
    return value;
  }
};

template <class Tuple, class... T>
struct TupleCodec {
  using Parts = Types<T...>;
  static constexpr char kKind = 't';

  static void encode(Encoder& out, const Tuple& tuple) {
    if constexpr (sizeof...(T) == 0) detail::encode(out, false);
    std::apply([&](const T&... element) { (detail::encode(out, element), ...); }, tuple);
  }
  static Tuple decode(Decoder& in) {
    if constexpr (sizeof...(T) == 0) detail::decode<bool>(in);
    return Tuple{detail::decode<T>(in)...};  // Braces evaluate from left to right.
  }
};
template <class... T>
struct Codec<std::tuple<T...>> : TupleCodec<std::tuple<T...>, T...> {};
template <class First, class Second>
struct Codec<std::pair<First, Second>> : TupleCodec<std::pair<First, Second>, First, Second> {};

template <class Holder, class T>
struct MaybeCodec {
  using Parts = Types<T>;
  static constexpr char kKind = 'o';

  static void encode(Encoder& out, const Holder& holder) {
    detail::encode(out, static_cast<bool>(holder));
    if (holder) detail::encode(out, *holder);
  }
  static Holder decode(Decoder& in) {
    if (!detail::decode<bool>(in)) return {};
    if constexpr (std::same_as<Holder, std::optional<T>>) {
      return Holder(std::in_place, detail::decode<T>(in));
    } else {
      return std::make_unique<T>(detail::decode<T>(in));
    }
  }
};
template <class T>
struct Codec<std::optional<T>> : MaybeCodec<std::optional<T>, T> {};
template <class T>
  requires(requires { sizeof(T); } && !std::is_polymorphic_v<T>)
struct Codec<std::unique_ptr<T>> : MaybeCodec<std::unique_ptr<T>, T> {};

template <class... T>
struct Codec<std::variant<T...>> {
  using Variant = std::variant<T...>;
  using Parts = Types<T...>;
  static constexpr char kKind = 'v';

  static void encode(Encoder& out, const Variant& variant) {
    detail::encode(out, static_cast<std::uint32_t>(variant.index()));
    std::visit([&](const auto& held) { detail::encode(out, held); }, variant);
  }
  static Variant decode(Decoder& in) {
    return decode_from<0>(in, detail::decode<std::uint32_t>(in));
  }

  template <std::size_t I>
  static Variant decode_from(Decoder& in, std::size_t index) {
    if constexpr (I == sizeof...(T)) {
      Decoder::malformed("a variant has no such alternative");
    } else {
      if (index != I) return decode_from<I + 1>(in, index);
      return Variant(std::in_place_index<I>,
                     detail::decode<std::variant_alternative_t<I, Variant>>(in));
    }
  }
};

template <class T>
concept Container = !Hooked<T> && !std::is_aggregate_v<T> && std::default_initializable<T> &&
                    requires(T container) {
                      typename T::allocator_type;
                      container.begin();
                      container.size();
                    };

/// Strings, vectors, deques and lists.
template <Container T>
  requires requires(T list) { list.pop_back(); }
struct Codec<T> {
  using Element = typename T::value_type;
  using Parts = Types<Element>;
  static constexpr char kKind = 'l';

  static constexpr bool is_array() {
    return requires(T list) { list.data(); } && is_flat<Element>();
  }

  static void encode(Encoder& out, const T& list) {
    out.write_count(list.size());
    if constexpr (is_array()) {
      out.write_array(std::as_bytes(std::span(list)));
    } else {
      for (const auto& element : list) detail::encode<Element>(out, element);
    }
  }
  static T decode(Decoder& in) {
    T list;
    if constexpr (is_array()) {
      list.resize(in.read_array_count(sizeof(Element)));
      in.read_array(std::as_writable_bytes(std::span(list)));
    } else {
      for (auto left = in.read_count(); left > 0; --left)
        list.push_back(detail::decode<Element>(in));
    }
    return list;
  }
};

template <class T>
struct EntryTypes {
  using type = Types<typename T::key_type>;
};
template <class T>
  requires requires { typename T::mapped_type; }
struct EntryTypes<T> {
  using type = Types<typename T::key_type, typename T::mapped_type>;
};

/// Sets and maps.
template <Container T>
  requires requires { typename T::key_type; }
struct Codec<T> {
  using Key = typename T::key_type;
  using Parts = typename EntryTypes<T>::type;
  static constexpr char kKind = 'm';
  static constexpr bool kIsSet = std::same_as<Parts, Types<Key>>;

  static void encode(Encoder& out, const T& table) {
    out.write_count(table.size());
    for (const auto& entry : table) {
      if constexpr (kIsSet) {
        encode_key(out, entry);
      } else {
        encode_key(out, entry.first);
        detail::encode(out, entry.second);
      }
    }
  }
  static T decode(Decoder& in) {
    T table;
    for (std::size_t count = in.read_count(), done = 0; done < count; ++done) {
      Key key = decode_key(in);
      if constexpr (kIsSet) {
        table.emplace(std::move(key));
      } else {
        table.emplace(std::move(key), detail::decode<typename T::mapped_type>(in));
      }
      if (table.size() == done) Decoder::malformed("a key is repeated");
    }
    return table;
  }

  static void encode_key(Encoder& out, const Key& key) {
    const Stream::Inline whole(out, true);
    detail::encode(out, key);
  }
  static Key decode_key(Decoder& in) {
    const Stream::Inline whole(in, true);
    return detail::decode<Key>(in);
  }
};

/// A whole value as one run of bytes, for rondo's own small records.
template <class T>
std::vector<std::byte> to_bytes(const T& value) {
  Encoder out;
  const Stream::Inline whole(out, true);
  encode(out, value);
  return std::move(out.head);
}

template <class T>
T from_bytes(Bytes bytes) {
  Decoder in(bytes);
  const Stream::Inline whole(in, true);
  T value = decode<T>(in);
  in.finish();
  return value;
}

}  // namespace detail
}  // namespace rondo
