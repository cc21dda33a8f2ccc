#include <rondo/collectives/allgather_bytes.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {

std::size_t Context::chunk_bytes() const {
  constexpr std::size_t kBytesForAllRanks = std::size_t{4} << 20;
  constexpr std::size_t kLeastWorthSending = 4096;
  return std::min(options_.chunk_bytes, std::max(kLeastWorthSending, kBytesForAllRanks / size()));
}

void Context::throw_together(const Error& failure) {
  failed_together_ = true;
  throw Error(failure.code(), failure.what(), failure.ranks(), std::string(kOperation));
}

void Context::refuse(const std::string& bad_input) {
  throw_together(Error(Code::bad_input, bad_input));
}

Task<std::vector<ByteVector>> Context::gather_bytes(ByteVector mine) {
  const std::optional<Error>& failure = worker.failure();
  if (failure) mine = rondo::detail::to_bytes(*failure);
  // The last byte tells a failure from a value.
  if (!mine.empty()) mine.push_back(failure ? std::byte{1} : std::byte{0});
  std::vector<ByteVector> all = co_await rondo::detail::allgather_bytes(world_, std::move(mine));
  for (ByteVector& theirs : all) {
    if (theirs.empty()) continue;
    const bool has_failed = theirs.back() != std::byte{0};
    theirs.pop_back();
    if (has_failed) throw_together(rondo::detail::from_bytes<Error>(theirs));
  }
  co_return all;
}

Task<> Context::agree() { co_await gather_bytes(ByteVector()); }

Task<> Context::step(std::function<void()> job) {
  co_await worker.run(std::move(job));
  co_await agree();
}

Task<std::int64_t> Context::sum(std::int64_t mine) {
  co_await world_.allreduce(one(mine));
  co_return mine;
}

Task<RangeBook> Context::book_of(std::int64_t my_rows) {
  Numbers sizes = co_await gather(my_rows);
  co_return RangeBook::of_sizes(std::move(sizes));
}

Task<> Context::expect_same(std::string topic, std::string lines) {
  const std::vector<std::string> all = co_await gather(lines);
  const std::string& first = all.front();
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    const std::string& other = all[rank];
    if (other == first) continue;
    const auto differs =
        std::mismatch(first.begin(), first.end(), other.begin(), other.end()).first;
    const std::size_t start = std::string_view(first.begin(), differs).rfind('\n') + 1;
    const auto line_of = [&](const std::string& text) {
      return start < text.size() ? text.substr(start, text.find('\n', start) - start) : "nothing";
    };
    throw_together(
        Error(Code::mismatch, fmt::format("ranks disagree on {}\n  rank 0  {}\n  rank {}  {}",
                                          topic, line_of(first), rank, line_of(other))));
  }
}

}  // namespace rondo::graph::detail
