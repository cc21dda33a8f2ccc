#include <rondo/collectives/group/fingerprint.hpp>
#include <rondo/runtime/base/hash.hpp>

#include <fmt/core.h>

#include <array>

namespace rondo {
namespace {

/// The number may be another rank's, and so anything.
template <class Number, std::size_t N>
const char* pick(const std::array<const char*, N>& names, Number number) {
  const auto index = static_cast<std::size_t>(number);
  return index < N ? names[index] : "unknown";
}

}  // namespace

const char* to_string(Reduction reduction) noexcept {
  return pick(std::array{"sum", "product", "min", "max", "average", "bit_and", "bit_or", "bit_xor"},
              reduction);
}

const char* to_string(Algorithm algorithm) noexcept {
  return pick(std::array{"automatic", "direct", "hierarchical", "ring", "halving_doubling",
                         "recursive_doubling", "dissemination", "tree", "pairwise"},
              algorithm);
}

namespace detail {

std::string Request::describe() const { return to_text(Fingerprint::of(*this)); }

Fingerprint Fingerprint::of(const Request& request) noexcept {
  using enum Operation;
  const Operation operation = request.operation;
  const bool uneven = request.lists && operation != allreduce;
  const bool counts_output = operation == scatter || (operation == allgather && uneven);
  const Buffer& counted = counts_output ? request.output : request.input;
  const bool is_users = counted.type == DataType::bytes;
  const std::optional<Reduction> reduction = request.reducer.built_in;
  Fingerprint call{operation,
                   counted.type,
                   static_cast<std::uint8_t>(reduction ? static_cast<int>(*reduction) + 1 : 0),
                   request.algorithm,
                   is_users ? counted.size() : counted.count,
                   request.root,
                   uneven,
                   counted.definition};
  if (!request.lists) return call;
  if (operation == allgather || operation == reduce_scatter) {
    call.root =
        static_cast<std::int32_t>(stable_hash(std::as_bytes(std::span(request.lists->bounds))));
  } else if (uneven) {
    call.count = 0;
  } else if (reduction == Reduction::average && request.lists->buffers.size() > 1) {
    call.root = static_cast<std::int32_t>(request.lists->buffers.size());
  }
  return call;
}

std::string name_of(Operation operation) {
  return pick(std::array{"barrier", "allreduce", "reduce", "reduce_scatter", "scan",
                         "exclusive_scan", "broadcast", "allgather", "gather", "scatter",
                         "alltoall", "split", "duplicate", "subgroup"},
              operation);
}

std::string to_text(const Fingerprint& call) {
  using enum Operation;
  const Operation operation = call.operation;
  const auto hash = static_cast<std::uint32_t>(call.root);
  const bool lists_counts = call.uneven && (operation == allgather || operation == reduce_scatter);
  std::string text = name_of(operation);
  if (reduces(operation)) {
    text += fmt::format("({})", call.reduction == 0
                                    ? "a function"
                                    : to_string(static_cast<Reduction>(call.reduction - 1)));
  }
  if (call.uneven && !lists_counts) {
    text += fmt::format(" of uneven parts of {}", to_string(call.type));
  } else if (operation != barrier && operation <= alltoall) {
    text += fmt::format(" of {} {}", std::uint64_t{call.count}, to_string(call.type));
  }
  if (call.definition != 0) text += " of " + describe_definition(call.definition);
  if (lists_counts) text += fmt::format(" in parts whose counts hash to {:08x}", hash);
  if (operation == subgroup) text += fmt::format(" in an order that hashes to {:08x}", hash);
  if (operation == allreduce && call.root != 0) text += fmt::format(" in {} buffers", call.root);
  if (operation == broadcast || operation == scatter)
    text += fmt::format(" from root {}", call.root);
  if (operation == reduce || operation == gather) text += fmt::format(" to root {}", call.root);
  if (call.algorithm != Algorithm::automatic)
    text += fmt::format(" by {}", to_string(call.algorithm));
  return text;
}

}  // namespace detail
}  // namespace rondo
