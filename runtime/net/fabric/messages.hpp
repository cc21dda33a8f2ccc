#pragma once
#include <rondo/runtime/net/fabric/endpoint.hpp>

#include <deque>
#include <unordered_map>

namespace rondo::detail {

class FabricStream;

/// The endpoint that all of a rank's messages pass through, and the slots that its links share for
/// them. So neither its memory nor a link's window depends on the size of the job.
class FabricMessages {
 public:
  /// What each message starts with.
  struct Prefix {
    std::uint64_t token;   ///< The receiving stream's.
    std::uint64_t number;  ///< On that stream, as completions come in any order.
  };

  struct Slot : FabricOperation, Listed<> {
    Prefix prefix() const noexcept;

    FabricMessages* owner = nullptr;
    std::byte* data = nullptr;
    FabricStream* sender = nullptr;  ///< Null once that is gone.
    /// Where a send starts in its stream, or how many receives were posted before this one.
    std::uint64_t place = 0;
  };

  explicit FabricMessages(FabricDomain& domain);

  FabricDomain& domain() const noexcept { return domain_; }
  FabricEndpoint& endpoint() noexcept { return endpoint_; }
  std::size_t slot_bytes() const noexcept { return slot_bytes_; }

  /// Posts the slots that have been read, and drives the provider.
  void progress();
  /// Changes with each `progress`.
  std::uint64_t round() const noexcept { return round_; }
  /// As the call of Link with this name.
  bool prepare_sleep();

 private:
  friend FabricStream;

  /// Null if a stream with that many sends in flight is to wait.
  Slot* slot_to_send(std::size_t in_flight);
  /// Gives libfabric's result. The slot is taken only if that is 0.
  long send(Slot& slot, std::size_t bytes, fi_addr_t peer);
  void post_receives();
  /// Whether some receive that was posted before this one has yet to complete.
  bool has_overtaken(const Slot& slot) const noexcept;
  static void on_sent(FabricOperation& operation) noexcept;
  static void on_received(FabricOperation& operation) noexcept;

  FabricDomain& domain_;
  std::size_t slot_bytes_;
  std::size_t send_slots_;
  std::size_t receive_slots_;
  Pages memory_;
  std::deque<Slot> slots_;
  List<Slot> free_;    // For sends.
  List<Slot> spent_;   // Receives that are to be posted again.
  List<Slot> posted_;  // Oldest first.
  std::size_t sending_ = 0;
  std::uint64_t receives_ = 0;
  std::uint64_t round_ = 0;
  std::unordered_map<std::uint64_t, FabricStream*> streams_;  // By their tokens.
  std::unique_ptr<Registration> registration_;
  FabricEndpoint endpoint_;  // Last, so that it closes first.
};

}  // namespace rondo::detail
