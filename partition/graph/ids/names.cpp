#include <rondo/partition/graph/ids/names.hpp>

#include <algorithm>
#include <cstring>
#include <locale>

namespace rondo::graph::detail {
namespace {

using NameLength = std::uint16_t;

std::uint64_t flip_of(NameKind kind) {
  return kind == NameKind::integer ? std::uint64_t{1} << 63 : 0;
}

const auto& utf8_codec() {
  return std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
}

std::string to_utf8(std::u32string_view text) {
  std::u8string narrow(text.size() * 4, u8'\0');
  std::mbstate_t state{};
  const char32_t* read = text.data();
  char8_t* written = narrow.data();
  utf8_codec().out(state, text.data(), text.data() + text.size(), read, narrow.data(),
                   narrow.data() + narrow.size(), written);
  return {narrow.data(), written};
}

}  // namespace

std::optional<std::u32string> to_utf32(std::string_view text) {
  std::u32string wide(text.size(), U'\0');
  std::mbstate_t state{};
  const auto* begin = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* read = begin;
  char32_t* written = wide.data();
  utf8_codec().in(state, begin, begin + text.size(), read, wide.data(), wide.data() + wide.size(),
                  written);
  if (read != begin + text.size()) return std::nullopt;
  wide.resize(written - wide.data());
  return wide;
}

void pack_name(std::string_view name, ByteVector& packed) {
  const auto length = static_cast<NameLength>(name.size());
  const std::size_t at = packed.size();
  packed.resize(at + sizeof length + length);
  std::memcpy(&packed[at], &length, sizeof length);
  std::memcpy(&packed[at] + sizeof length, name.data(), length);
}

std::string_view first_name(ByteView packed) {
  NameLength length = 0;
  std::memcpy(&length, packed.data(), sizeof length);
  return {reinterpret_cast<const char*>(packed.data()) + sizeof length, length};
}

std::string_view take_name(ByteView& packed) {
  const std::string_view name = first_name(packed);
  packed = packed.subspan(sizeof(NameLength) + name.size());
  return name;
}

std::uint64_t sortable(std::int64_t bits, NameKind kind) {
  return __builtin_bswap64(static_cast<std::uint64_t>(bits) ^ flip_of(kind));
}

std::size_t stored_bytes(std::string_view name, NameKind kind) {
  if (kind != NameKind::text) return sizeof(std::int64_t);
  return sizeof(char32_t) *
         std::count_if(name.begin(), name.end(), [](char c) { return (c & 0xC0) != 0x80; });
}

void store_name(std::string_view name, NameKind kind, std::span<std::byte> row) {
  if (kind == NameKind::text) {
    std::u32string letters = to_utf32(name).value();
    letters.resize(row.size() / sizeof(char32_t));
    std::memcpy(row.data(), letters.data(), row.size());
  } else {
    std::uint64_t bits = 0;
    std::memcpy(&bits, name.data(), sizeof bits);
    bits = __builtin_bswap64(bits) ^ flip_of(kind);
    std::memcpy(row.data(), &bits, sizeof bits);
  }
}

std::string name_at(const Array& names, std::int64_t row) {
  const Array name = names.slice(row, 1);
  if (names.type().kind == DType::Kind::text) {
    const auto letters = elements<char32_t>(name.bytes());
    const std::u32string_view padded(letters.data(), letters.size());
    return to_utf8(padded.substr(0, padded.find(U'\0')));
  }
  return names.type() == DType() ? std::to_string(name.values<std::int64_t>()[0])
                                 : std::to_string(name.values<std::uint64_t>()[0]);
}

std::string nodes_in_words(std::string_view type) {
  return type.empty() ? "nodes" : std::string(type) + " nodes";
}

}  // namespace rondo::graph::detail
