#pragma once
#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

namespace rondo::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The start of a `.npy` file.
struct NpyHeader {
  static constexpr std::size_t kAlignment = 64;
  /// So much of a file holds any header that `parse` takes.
  static constexpr std::size_t kMostBytes = (std::size_t{1} << 16) + 12;

  /// `start` is the file up to `kMostBytes`. Throws `std::runtime_error`, saying what is wrong.
  static NpyHeader parse(std::string_view start) {
    if (start.starts_with("PK")) refuse("it is an .npz archive; save the array with numpy.save");
    if (!start.starts_with(kNpyMagic)) refuse("it is not a .npy file");
    if (start.size() < 12) refuse("it is cut off in its header");
    if (start[6] < 1 || start[6] > 3) refuse("it is of an unknown version of .npy");
    const std::size_t length_bytes = start[6] == 1 ? 2 : 4;
    std::uint32_t length = 0;
    std::memcpy(&length, &start[8], length_bytes);
    NpyHeader header{.offset = 8 + length_bytes + length};
    if (header.offset > start.size()) {
      refuse(start.size() < kMostBytes ? "it is cut off in its header"
                                       : fmt::format("its header claims {} bytes", length));
    }

    const std::string_view fields = start.substr(8 + length_bytes, length);
    const std::string_view quoted = value_of(fields, "descr");
    header.type = quoted.substr(1, quoted.find(quoted[0], 1) - 1);
    if (quoted[0] == '[' || header.type == "|O") {
      refuse("it holds records or Python objects; save a plain array of numbers");
    }
    header.big_endian = header.type.starts_with('>');
    if (header.big_endian) header.type[0] = '<';
    header.fortran_order = value_of(fields, "fortran_order").starts_with("True");
    header.shape = shape_in(value_of(fields, "shape"));
    return header;
  }

  /// For a little-endian array in C order: version 1.0, in a multiple of `kAlignment` bytes.
  static std::string text(std::string_view type, const std::vector<std::int64_t>& shape) {
    std::string extents;
    for (const std::int64_t extent : shape) extents += fmt::format("{}, ", extent);
    if (!shape.empty()) extents.resize(extents.size() - (shape.size() == 1 ? 1 : 2));
    std::string fields =
        fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, extents);

    // The magic, the version and the length of the fields come first.
    std::string header = std::string(kNpyMagic) + '\1' + '\0';
    const std::size_t unpadded = header.size() + 2 + fields.size() + 1;
    fields.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ').push_back('\n');
    header += static_cast<char>(fields.size() % 256);
    header += static_cast<char>(fields.size() / 256);
    return header + fields;
  }

  /// Throws unless the file has just the bytes that the array, which is called `words`, needs.
  void check_length(std::uint64_t file_bytes, std::uint64_t needed,
                    const std::string& words) const {
    const std::uint64_t found = file_bytes - offset;
    if (found == needed) return;
    refuse(fmt::format("its header says {}, which is {} bytes, but {} follow; {}", words, needed,
                       found, found < needed ? "is it cut off?" : "save one array to a file"));
  }

  std::string type{};  ///< Such as "<f4", also where the file's is ">f4".
  std::vector<std::int64_t> shape{};
  bool fortran_order = false;
  bool big_endian = false;
  std::uint64_t offset = 0;  ///< Of the first element.

 private:
  [[noreturn]] static void refuse(const std::string& why) { throw std::runtime_error(why); }

  /// What follows `key` in the header's dictionary.
  static std::string_view value_of(std::string_view fields, std::string_view key) {
    const std::size_t colon = fields.find(':', fields.find(key));
    const std::size_t start = fields.find_first_not_of(": ", colon);
    if (start == std::string_view::npos) refuse(fmt::format("its header has no {}", key));
    return fields.substr(start);
  }

  static std::vector<std::int64_t> shape_in(std::string_view tuple) {
    const std::size_t close = tuple.find(')');
    if (!tuple.starts_with('(') || close == std::string_view::npos) refuse("it has no shape");
    std::vector<std::int64_t> shape;
    for (std::size_t at = 1; (at = tuple.find_first_not_of(", L", at)) < close;) {
      const auto [end, failure] = std::from_chars(&tuple[at], &tuple[close], shape.emplace_back());
      if (failure != std::errc()) refuse("no array can have the shape in its header");
      at = end - tuple.data();
    }
    return shape;
  }
};

}  // namespace rondo::io
