#pragma once
#include <rondo/collectives/group/fingerprint.hpp>
#include <rondo/collectives/group/revocation.hpp>

namespace rondo::detail {

/// Knows which call a member is in, and compares the fingerprints of the others with it.
class CallChecker {
 public:
  CallChecker(const Group& group, Revocation& revocation)
      : group_(group), revocation_(revocation) {}

  /// Of the latest call to begin.
  std::uint32_t number() const noexcept { return number_; }
  const Fingerprint& call() const noexcept { return call_; }
  /// The call that is running, or else the next.
  std::uint32_t open_number() const noexcept { return in_call_ ? number_ : number_ + 1; }
  bool in_call() const noexcept { return in_call_; }

  void begin(std::uint32_t number, Fingerprint call) {
    number_ = number;
    previous_call_ = std::exchange(call_, call);
    has_heard_left = group_.size() == 1;
    in_call_ = true;
    if (!early_.empty()) compare_early();
  }
  void end() noexcept { in_call_ = false; }

  /// For a frame, which may be of any call. A difference revokes the group.
  void compare(int peer, std::uint32_t number, const Fingerprint& call);
  /// For what must be of this call. A difference throws.
  void check(int peer, std::uint32_t number, const Fingerprint& call) {
    if (number != number_ || call != call_) [[unlikely]] {
      mismatch(peer, number == number_ ? to_text(call) : kReturned, to_text(call_));
    }
  }
  /// Fails the call on every member, showing what two of them meant by it.
  [[noreturn]] void mismatch(int peer, const std::string& theirs, const std::string& own);

  /// Such as `collective 3 of "world", barrier`.
  std::string describe() const { return describe(number_, call_); }
  /// `cause` as the other members should hear it: with the call, and the ranks at fault.
  Error failure_of(std::uint32_t number, const Fingerprint& call, const Error& cause) const;

  int left = 0;  ///< The member whose fingerprint every call waits for.
  bool has_heard_left = false;

 private:
  static constexpr const char* kReturned = "another call, which has returned";
  /// From a member that is ahead of this one.
  struct Early {
    int peer;
    std::uint32_t number;
    Fingerprint call;
  };

  void compare_early();
  std::string describe(std::uint32_t number, const Fingerprint& call) const;
  Error mismatch_of(std::uint32_t number, int peer, const std::string& theirs,
                    const std::string& own) const;

  const Group& group_;
  Revocation& revocation_;
  std::uint32_t number_ = ~std::uint32_t{0};
  bool in_call_ = false;
  Fingerprint call_;
  Fingerprint previous_call_;
  std::vector<Early> early_;
};

}  // namespace rondo::detail
