#include <rondo/runtime/transport/farewell.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

Error shortened(const Error& error) {
  constexpr std::size_t kLongestText = 4096;
  constexpr std::size_t kMostRanks = 1024;
  std::vector<int> ranks = error.ranks();
  ranks.resize(std::min(ranks.size(), kMostRanks));
  return {error.code(), std::string(error.what()).substr(0, kLongestText), ranks,
          error.operation().substr(0, kLongestText)};
}

}  // namespace

std::vector<std::byte> encode_farewell(Farewell farewell) {
  if (farewell.failure) farewell.failure = shortened(*farewell.failure);
  for (;; farewell.notices.pop_back()) {
    std::vector<std::byte> bytes = to_bytes(farewell);
    if (bytes.size() <= kLongestFarewell) return bytes;
  }
}

Farewell decode_farewell(Bytes bytes) { return from_bytes<Farewell>(bytes); }

std::vector<std::byte> encode_error(const Error& error) { return to_bytes(shortened(error)); }
Error decode_error(Bytes bytes) { return from_bytes<Error>(bytes); }

Error ending_of(int rank, const std::optional<Error>& failure) {
  if (!failure) {
    return {Code::rank_finished, fmt::format("rank {} has already finished", rank), {rank}};
  }
  const Code code = failure->code();
  const bool others_fault = (code == Code::rank_lost || code == Code::rank_finished) &&
                            !failure->ranks().empty() && failure->ranks().front() != rank;
  if (others_fault) {
    return {Code::rank_lost, failure->what(), failure->ranks(), failure->operation()};
  }
  return {Code::rank_lost, fmt::format("rank {} failed: {}", rank, failure->what()), {rank}};
}

Error loss_of(int rank, const std::string& how) {
  return {Code::rank_lost, fmt::format("rank {} {}", rank, how), {rank}};
}

}  // namespace rondo::detail
