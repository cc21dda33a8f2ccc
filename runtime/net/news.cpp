#include <rondo/runtime/net/news.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

void keep_known(RankSet& ranks, int numbered) {
  if (ranks.empty()) return;
  if (ranks.runs().front().first < 0) throw Error(Code::protocol, "it named an unknown rank");
  if (const int end = ranks.runs().back().end; end > numbered) ranks -= RankSet(numbered, end);
}

Error shortened(const Error& error) {
  constexpr std::size_t kLongestText = 4096;
  constexpr std::size_t kMostRanks = 1024;
  std::vector<int> ranks = error.ranks();
  ranks.resize(std::min(ranks.size(), kMostRanks));
  return {error.code(), std::string(error.what()).substr(0, kLongestText), ranks,
          error.operation().substr(0, kLongestText)};
}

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
