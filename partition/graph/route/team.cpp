#include <rondo/partition/graph/columns/column.hpp>
#include <rondo/partition/graph/route/team.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ostream>

namespace rondo::graph::detail {

Team::Team(Communicator world, const PartitionOptions& options)
    : world_(std::move(world)),
      options_(options),
      began_(this_rank().now()),
      next_progress_(began_ + std::chrono::seconds(1)) {
  if (rank() != 0) options_.log = nullptr;
}

Team::~Team() {
  if (progress_shown_) write("");
}

std::size_t Team::chunk_bytes() const {
  constexpr std::size_t kBytesForAllRanks = std::size_t{4} << 20;
  constexpr std::size_t kLeastWorthSending = 4096;
  return std::min(options_.chunk_bytes, std::max(kLeastWorthSending, kBytesForAllRanks / size()));
}

void Team::write(const std::string& text) {
  // A launcher passes on whole lines, so the cursor goes up a line and not back along one.
  const char* const erase = std::exchange(progress_shown_, false) ? "\x1b[A\x1b[K" : "";
  if (options_.log != nullptr) *options_.log << erase + text << std::flush;
}

void Team::say(const std::string& line) { write("rondo: " + line + '\n'); }

void Team::progress(std::int64_t done, std::int64_t total) {
  if (!options_.progress) return;
  const Duration now = this_rank().now();
  if (now < next_progress_) return;
  next_progress_ = now + std::chrono::milliseconds(200);
  say(fmt::format("{}{}, {:.0f} s so far", activity_,
                  total > 0 ? fmt::format(" {}%", done * 100 / total) : "",
                  std::chrono::duration<double>(now - began_).count()));
  progress_shown_ = true;
}

Task<> Team::work(std::function<void()> job) {
  if (failed()) co_return;
  std::exception_ptr failure;
  const auto guarded = [&] {
    try {
      job();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  if (on_loop_) {
    guarded();
    co_await yield();
  } else {
    co_await offload(guarded);
  }
  if (failure) fail(rondo::detail::to_error(failure));
}

Task<> Team::sweep(std::int64_t rows, std::function<void(std::int64_t, std::int64_t)> job) {
  constexpr std::int64_t kAtATime = 64 * kBlockRows;
  for (std::int64_t row = 0; row < rows && !failed(); progress(row, rows)) {
    const std::int64_t end = std::min(rows, row + kAtATime);
    co_await work([&] {
      for (; row < end; row += kBlockRows) job(row, std::min(kBlockRows, end - row));
    });
    row = end;
  }
}

void Team::fail(const Error& failure) {
  if (!failure_) failure_.emplace(failure.code(), failure.what(), std::vector{this_rank().id()});
}

void Team::throw_together(const Error& failure) {
  failed_together_ = true;
  throw Error(failure.code(), failure.what(), failure.ranks(), std::string(kOperation));
}

void Team::refuse(const std::string& bad_input) {
  throw_together(Error(Code::bad_input, bad_input));
}

Task<std::vector<Buffer>> Team::gather_bytes(Buffer mine) {
  if (failure_) mine = rondo::detail::to_bytes(*failure_);
  // A failure's size is given as a negative number.
  const std::int64_t label = failure_ ? -std::ssize(mine) : std::ssize(mine);
  Numbers labels(size());
  co_await world_.allgather(one(label), labels);

  std::vector<std::size_t> sizes;
  for (const std::int64_t theirs : labels) sizes.push_back(std::abs(theirs));
  Buffer joined(std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}));
  if (!joined.empty()) co_await world_.allgather(mine, joined, sizes);

  std::vector<Buffer> all;
  ByteView rest = joined;
  for (const std::int64_t theirs : labels) {
    const ByteView bytes = rest.first(std::abs(theirs));
    rest = rest.subspan(bytes.size());
    if (theirs < 0) throw_together(rondo::detail::from_bytes<Error>(bytes));
    all.emplace_back(bytes.begin(), bytes.end());
  }
  co_return all;
}

Task<> Team::agree() { co_await gather_bytes(Buffer()); }

Task<RangeBook> Team::book_of(std::int64_t my_rows) {
  Numbers sizes = co_await gather(my_rows);
  co_return RangeBook::of_sizes(std::move(sizes));
}

Task<> Team::expect_same(std::string topic, std::string lines) {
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
