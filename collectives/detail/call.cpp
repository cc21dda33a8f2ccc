#include <rondo/collectives/detail/call.hpp>

#include <fmt/core.h>

#include <array>

namespace rondo::detail {
namespace {

/// The number may be another rank's, and so anything.
template <class Number, std::size_t N>
const char* pick(const std::array<const char*, N>& names, Number number) {
  const auto index = static_cast<std::size_t>(number);
  return index < N ? names[index] : "unknown";
}

}  // namespace

std::string name_of(Operation operation) {
  return pick(std::array{"barrier", "allreduce", "broadcast", "allgather"}, operation);
}

std::string to_text(const Call& call) {
  constexpr std::array kReductions{"a function", "sum", "product", "min", "max"};
  constexpr std::array kTypes{"bytes",  "int8",  "uint8",  "int16",   "uint16", "int32",
                              "uint32", "int64", "uint64", "float32", "float64"};
  std::string text = name_of(call.operation);
  if (call.operation == Operation::barrier) return text;
  if (call.operation == Operation::allreduce)
    text += fmt::format("({})", pick(kReductions, call.reduction));
  text += fmt::format(" of {} {}", call.count, pick(kTypes, call.type));
  if (call.operation == Operation::broadcast) text += fmt::format(" from root {}", call.root);
  return text;
}

}  // namespace rondo::detail
