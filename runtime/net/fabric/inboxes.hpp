#pragma once
#include <rondo/runtime/net/fabric/endpoint.hpp>
#include <rondo/runtime/net/frame.hpp>

#include <list>

namespace rondo::detail {

/// Memory into which one peer at a time may write a frame's payload.
struct Inbox {
  Pages memory{kLargestFabricPayload};
  std::unique_ptr<Registration> registration;
};

/// A rank's inboxes, which go to the links that have lately had large frames. It must outlive the
/// endpoint that they are registered with.
class InboxPool {
 public:
  class Holder : public Listed<InboxPool> {
   public:
    virtual ~Holder() = default;
    /// Asks its peer for those that it is not using.
    virtual void recall_inboxes() = 0;
  };

  /// Null if there is none just now. Then the holder that has been idle the longest is asked.
  Inbox* take(FabricEndpoint& endpoint);
  void give_back(Inbox& inbox) { spare_.push_back(&inbox); }
  /// For one at which a write that was given up may yet arrive. It is never used again.
  void write_off(Inbox& inbox) noexcept;
  void note_use(Holder& holder) noexcept {
    holder.unlink();
    holders_.push_back(holder);
  }

 private:
  std::list<Inbox> all_;
  std::vector<Inbox*> spare_;
  std::size_t registered_ = 0;
  List<Holder, InboxPool> holders_;
};

}  // namespace rondo::detail
