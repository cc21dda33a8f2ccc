#include <rondo/runtime/error.hpp>

#include <fmt/core.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace rondo {

const char* to_string(Code code) noexcept {
  switch (code) {
    case Code::failed: return "failed";
    case Code::invalid_argument: return "invalid_argument";
    case Code::cancelled: return "cancelled";
    case Code::timeout: return "timeout";
    case Code::stopped: return "stopped";
    case Code::deadlock: return "deadlock";
    case Code::rank_lost: return "rank_lost";
    case Code::rank_finished: return "rank_finished";
    case Code::mismatch: return "mismatch";
    case Code::protocol: return "protocol";
    case Code::system: return "system";
    case Code::bad_input: return "bad_input";
    case Code::revoked: return "revoked";
  }
  return "unknown";
}

Error::Error(Code code, const std::string& message, std::vector<int> ranks, std::string operation)
    : std::runtime_error(message),
      code_(code),
      blame_(std::make_shared<const Blame>(Blame{std::move(ranks), std::move(operation)})) {}

namespace detail {

Error to_error(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return {Code::failed, error.what()};
  } catch (...) {
    return {Code::failed, "an exception that is not a std::exception"};
  }
}

bool is_cancellation(const std::exception_ptr& failure) {
  return to_error(failure).code() == Code::cancelled;
}

std::string name_ranks(const std::vector<int>& ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last > first) text += fmt::format("-{}", ranks[last]);
  }
  return text;
}

void throw_errno(const std::string& what) {
  const int number = errno;
  std::string message = fmt::format("cannot {}: {}", what, std::system_category().message(number));
  if (rlimit limit{}; number == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    message +=
        fmt::format("; this process may hold {} descriptors, so raise `ulimit -n`", limit.rlim_cur);
  }
  throw Error(Code::system, message);
}

void fatal(const std::string& message) noexcept {
  std::fprintf(stderr, "rondo: %s\n", message.c_str());
  std::abort();
}

}  // namespace detail
}  // namespace rondo
