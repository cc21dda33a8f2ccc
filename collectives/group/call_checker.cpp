#include <rondo/collectives/group/call_checker.hpp>

#include <fmt/core.h>

namespace rondo::detail {

void CallChecker::compare_early() {
  std::erase_if(early_, [&](const Early& early) {
    if (early.number == number_) compare(early.peer, early.number, early.call);
    return early.number == number_;
  });
}

std::string CallChecker::describe(std::uint32_t number, const Fingerprint& call) const {
  return fmt::format("collective {} of \"{}\", {}", number, group_.name, to_text(call));
}

void CallChecker::compare(int peer, std::uint32_t number, const Fingerprint& call) {
  const std::int32_t lead = call_order(number, number_);
  if (lead > 0) return early_.push_back({peer, number, call});
  if (lead == 0 && call == call_) {
    has_heard_left |= peer == left;
    return;
  }
  const std::string own = lead == 0    ? to_text(call_)
                          : lead == -1 ? to_text(previous_call_)
                                       : kReturned;
  revocation_.revoke(number, mismatch_of(number, peer, to_text(call), own));
}

Error CallChecker::mismatch_of(std::uint32_t number, int peer, const std::string& theirs,
                               const std::string& own) const {
  const int self = group_.self();
  return {Code::mismatch,
          fmt::format("collective {} of \"{}\" does not match\n  rank {}  {}\n  rank {}  {}",
                      number, group_.name, std::min(self, peer), self < peer ? own : theirs,
                      std::max(self, peer), self < peer ? theirs : own),
          {std::min(self, peer), std::max(self, peer)},
          name_of(call_.operation)};
}

void CallChecker::mismatch(int peer, const std::string& theirs, const std::string& own) {
  throw revocation_.revoke(number_, mismatch_of(number_, peer, theirs, own));
}

Error CallChecker::failure_of(std::uint32_t number, const Fingerprint& call,
                              const Error& cause) const {
  const int self = group_.self();
  const std::string what = describe(number, call);
  const std::string operation = name_of(call.operation);
  if (cause.code() == Code::cancelled) {
    return {
        Code::revoked, fmt::format("{}, was cancelled on rank {}", what, self), {self}, operation};
  }
  if (!cause.operation().empty()) return cause;  // Another member's report of the same.
  if (cause.ranks().empty()) {
    return {cause.code(),
            fmt::format("{}, failed on rank {}: {}", what, self, cause.what()),
            {self},
            operation};
  }
  return {cause.code(), fmt::format("{}, failed: {}", what, cause.what()), cause.ranks(),
          operation};
}

}  // namespace rondo::detail
