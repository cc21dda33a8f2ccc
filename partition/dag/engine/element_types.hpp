#pragma once
#include <rondo/partition/dag/value.hpp>

#include <array>
#include <string_view>

namespace rondo::dag::detail {

struct ElementType {
  std::string_view name;
  int bits;
  std::string_view numpy{};  ///< As a .npy file spells it, without the order of bytes.
};

/// By their numbers in ONNX's TensorProto.DataType, of which an old library knows only the first.
inline constexpr auto kElementTypes = std::to_array<ElementType>({{"", 0},
                                                                  {"float32", 32, "f4"},
                                                                  {"uint8", 8, "u1"},
                                                                  {"int8", 8, "i1"},
                                                                  {"uint16", 16, "u2"},
                                                                  {"int16", 16, "i2"},
                                                                  {"int32", 32, "i4"},
                                                                  {"int64", 64, "i8"},
                                                                  {"string", 0},
                                                                  {"bool", 8, "b1"},
                                                                  {"float16", 16, "f2"},
                                                                  {"float64", 64, "f8"},
                                                                  {"uint32", 32, "u4"},
                                                                  {"uint64", 64, "u8"},
                                                                  {"complex64", 64, "c8"},
                                                                  {"complex128", 128, "c16"},
                                                                  {"bfloat16", 16, "V2"},
                                                                  {"float8e4m3fn", 8},
                                                                  {"float8e4m3fnuz", 8},
                                                                  {"float8e5m2", 8},
                                                                  {"float8e5m2fnuz", 8},
                                                                  {"uint4", 4},
                                                                  {"int4", 4},
                                                                  {"float4e2m1", 4},
                                                                  {"float8e8m0", 8},
                                                                  {"uint2", 2},
                                                                  {"int2", 2}});

/// The number of the type that a user's name means. Throws `Code::invalid_argument`.
int element_type_named(std::string_view name);
/// Empty for a number that is newer than this code.
std::string element_type_name(int number);
/// Throws `Code::bad_input` for a negative or absurd shape.
std::uint64_t element_count(const Dims& dims);
/// 0 for strings.
std::uint64_t tensor_bytes(int element_type, const Dims& dims);

}  // namespace rondo::dag::detail
