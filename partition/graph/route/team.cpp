#include <rondo/partition/graph/route/team.hpp>

#include <algorithm>
#include <ostream>

namespace rondo::graph::detail {

std::size_t Team::chunk_bytes() const {
  constexpr std::size_t kBytesForAllRanks = std::size_t{4} << 20;
  constexpr std::size_t kLeastWorthSending = 4096;
  return std::min(options_.chunk_bytes, std::max(kLeastWorthSending, kBytesForAllRanks / size()));
}

void Team::say(const std::string& line) const {
  if (options_.log != nullptr && rank() == 0)
    *options_.log << "rondo: " + line + '\n' << std::flush;
}

Task<> Team::work(std::function<void()> job) {
  if (failed()) co_return;
  const Result<> result = co_await attempt(offload(std::move(job)));
  if (!result) fail(result.error());
}

Task<> Team::work_through(std::size_t count, std::function<void(std::size_t)> job) {
  constexpr std::size_t kAtATime = 64;
  for (std::size_t first = 0; first < count; first += kAtATime) {
    co_await work([&] {
      for (std::size_t i = first; i < std::min(count, first + kAtATime); ++i) job(i);
    });
  }
}

void Team::fail(const Error& failure) {
  if (!failure_) failure_.emplace(failure.code(), failure.what(), std::vector{this_rank().id()});
}

void Team::throw_together(const Error& failure) {
  failed_together_ = true;
  throw Error(failure.code(), failure.what(), failure.ranks(), std::string(kOperation));
}

Task<std::vector<std::vector<std::byte>>> Team::gather_bytes(std::vector<std::byte> mine) {
  struct Label {
    std::uint64_t bytes;
    std::uint64_t failed;
  };
  if (failure_) mine = rondo::detail::to_bytes(*failure_);
  const std::array<Label, 1> label{{{mine.size(), failure_ ? 1U : 0U}}};
  std::vector<Label> labels(size());
  co_await world_.allgather(label, labels);

  const std::size_t widest = std::ranges::max(labels, {}, &Label::bytes).bytes;
  mine.resize(widest);
  std::vector<std::byte> padded(widest * labels.size());
  if (widest > 0) co_await world_.allgather(mine, padded);

  std::vector<std::vector<std::byte>> all;
  for (const Label& theirs : labels) {
    const auto bytes = std::span(padded).subspan(all.size() * widest, theirs.bytes);
    if (theirs.failed != 0) throw_together(rondo::detail::from_bytes<Error>(bytes));
    all.emplace_back(bytes.begin(), bytes.end());
  }
  co_return all;
}

Task<> Team::agree() { co_await gather_bytes(std::vector<std::byte>()); }

}  // namespace rondo::graph::detail
