#pragma once
#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace rondo {

/// What kind of thing went wrong. The numbers travel between ranks, so they never change.
enum class Code : std::uint8_t {
  failed = 0,            ///< The user's code threw; the message has the cause.
  invalid_argument = 1,  ///< A call or a setting was wrong.
  cancelled = 2,         ///< The task's owner no longer wants its result.
  timeout = 3,           ///< A deadline passed.
  stopped = 4,           ///< The actor has stopped, or the channel is closed.
  deadlock = 5,          ///< The wait could never end.
  rank_lost = 6,         ///< A rank died, failed, or cannot be reached.
  rank_finished = 7,     ///< A rank's program returned while it was still needed.
  mismatch = 8,          ///< Ranks disagree about a collective call or a message's definition.
  protocol = 9,          ///< A peer sent bytes that make no sense.
  system = 10,           ///< The operating system refused something.
  bad_input = 11,        ///< A user's file or data cannot be read.
  revoked = 12,          ///< A rank gave up a collective call, which spoils its communicator.
};

/// Such as "rank_lost".
const char* to_string(Code code) noexcept;

/// Every failure that rondo reports. It crosses `co_await` as an exception; see also `attempt`.
class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message, std::vector<int> ranks = {},
        std::string operation = {});

  Code code() const noexcept { return code_; }
  /// The ranks at fault, by their number in the job. Empty where no rank is.
  const std::vector<int>& ranks() const noexcept { return blame_->ranks; }
  /// The operation that failed, such as "allreduce". Empty where there was none.
  const std::string& operation() const noexcept { return blame_->operation; }

 private:
  struct Blame {
    std::vector<int> ranks;
    std::string operation;
  };
  Code code_;
  std::shared_ptr<const Blame> blame_;  // Shared, because copying an exception must not throw.
};

namespace detail {

/// Any exception as an Error. One that is not rondo's gets `Code::failed` and keeps its text.
Error to_error(const std::exception_ptr& failure);
bool is_cancellation(const std::exception_ptr& failure);
/// Such as "rank 3" or "ranks 1, 4-7", for ranks in rising order.
std::string name_ranks(const std::vector<int>& ranks);
/// Throws `Code::system` for `errno`, as "cannot WHAT: reason".
[[noreturn]] void throw_errno(const std::string& what);
/// Ends the process over a misuse that cannot be reported as an exception.
[[noreturn]] void fatal(const std::string& message) noexcept;

}  // namespace detail
}  // namespace rondo
