#pragma once
#include <rondo/runtime/base/data_type.hpp>
#include <rondo/runtime/wire/schema.hpp>

namespace rondo::detail {

inline constexpr int kDefinitionBits = 24;

/// Gives a hash of the schema, which is not 0, and remembers its type.
std::uint32_t register_definition(const std::type_info& type, const std::string& schema);
/// Such as "Point (defined as 3fa2c1)". It can name only a type that this process has used.
std::string describe_definition(std::uint32_t definition);

/// What ranks compare to be sure that they mean the same by a type of the user's. Otherwise 0.
template <class T>
std::uint32_t definition_of() {
  if constexpr (data_type_of<T>() != DataType::bytes || std::same_as<T, std::byte>) {
    return 0;
  } else {
    static const std::uint32_t definition = [] {
      std::string schema = std::to_string(sizeof(T));
      write_schema<T, true>(schema);
      return register_definition(typeid(T), schema);
    }();
    return definition;
  }
}

}  // namespace rondo::detail
