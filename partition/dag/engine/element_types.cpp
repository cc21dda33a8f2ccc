#include <rondo/partition/dag/engine/element_types.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace rondo::dag::detail {

int element_type_named(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (std::size_t i = 1; i < kElementTypes.size(); ++i) {
    if (std::ranges::equal(name, kElementTypes[i].name, {}, lower)) return static_cast<int>(i);
  }
  std::vector<std::string_view> names;
  for (const ElementType& type : std::span(kElementTypes).subspan(1)) names.push_back(type.name);
  throw Error(Code::invalid_argument,
              fmt::format("there is no type '{}'; there is: {}", name, fmt::join(names, ", ")));
}

std::string element_type_name(int number) {
  return std::string(number > 0 && number < std::ssize(kElementTypes) ? kElementTypes[number].name
                                                                      : "");
}

std::uint64_t element_count(const Dims& dims) {
  std::uint64_t count = 1;
  for (const std::int64_t dim : dims) {
    if (dim < 0 || __builtin_mul_overflow(count, dim, &count) || count >> 56 != 0) {
      throw Error(Code::bad_input,
                  fmt::format("no tensor can have the shape {}", fmt::join(dims, "x")));
    }
  }
  return count;
}

std::uint64_t tensor_bytes(int element_type, const Dims& dims) {
  return (element_count(dims) * kElementTypes.at(element_type).bits + 7) / 8;
}

}  // namespace rondo::dag::detail
