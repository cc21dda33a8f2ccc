#include <rondo/runtime/base/hash.hpp>
#include <rondo/runtime/task/unobserved.hpp>

#include <algorithm>

namespace rondo::detail {

UnobservedErrors::Cause UnobservedErrors::Cause::of(const Error& error,
                                                    std::uint64_t work) noexcept {
  if (error.ranks().empty()) return {-1, work};
  if (error.code() == Code::rank_lost) return {-2, static_cast<std::uint64_t>(error.ranks()[0])};
  return {-3, stable_hash(error.what()) + stable_hash(error.operation())};
}

Error UnobservedErrors::of_forgotten_work(const Error& error) {
  return {error.code(), std::string("work that nobody waited for has failed: ") + error.what(),
          error.ranks(), error.operation()};
}

bool UnobservedErrors::add(Cause cause, const Error& error) {
  const std::scoped_lock lock(mutex_);
  const auto is_same = [&](const auto& entry) { return entry.first == cause; };
  const bool is_new = waiting_.size() < kMostKept && std::ranges::count(observed_, cause) == 0 &&
                      std::ranges::none_of(waiting_, is_same);
  if (is_new) waiting_.emplace_back(cause, error);
  return is_new;
}

void UnobservedErrors::observe(Cause cause) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_, [&](const auto& entry) { return entry.first == cause; });
  std::erase(observed_, cause);
  if (observed_.size() == kMostKept) observed_.erase(observed_.begin());
  observed_.push_back(cause);
}

std::optional<Error> UnobservedErrors::first() const {
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty()) return std::nullopt;
  return waiting_.front().second;
}

}  // namespace rondo::detail
