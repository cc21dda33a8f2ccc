#pragma once
#include <rondo/runtime/net/router.hpp>

#include <map>

namespace rondo::detail {

/// Moves buffers that are too long for a frame, in chunks, straight to where they are wanted.
///
/// The sender tells the receiver a transfer's id in a frame of its own. An *eager* transfer, which
/// has credit, follows at once. A *rendezvous* waits until the receiver has a place, and pulls it.
class Transfers final : private FrameSink {
 public:
  /// It is given up if it is destroyed early.
  class Outgoing {
   public:
    Outgoing(Transfers& transfers, int peer);
    Outgoing(const Outgoing&) = delete;
    Outgoing& operator=(const Outgoing&) = delete;
    ~Outgoing() { transfers_.outgoing_.erase(id); }

    /// Sends up to `most` bytes from the front of `rest`, and takes them off it. False if that must
    /// wait for the router's `writers`. Throws if the peer, which may be this rank, is gone.
    bool try_send_chunk(Bytes& rest, std::size_t most = kLargestPayload);

    const int peer;
    const std::uint64_t id;
    bool is_pulled = false;
    WaitQueue pulled;

   private:
    Transfers& transfers_;
  };

  /// Once it is destroyed, its place is not touched, and chunks that still come are dropped.
  class Incoming {
   public:
    Incoming(Transfers& transfers, int peer, std::uint64_t id);
    Incoming(const Incoming&) = delete;
    Incoming& operator=(const Incoming&) = delete;
    virtual ~Incoming() { transfers_.incoming_.erase(key_); }

    void pull();
    bool is_whole() const noexcept { return filled == size; }

    // These may be changed between chunks.
    std::byte* place = nullptr;  ///< Null has them thrown away.
    std::size_t size = 0;
    std::size_t filled = 0;

   private:
    friend Transfers;
    /// It may destroy the transfer.
    virtual void on_chunk() = 0;

    Transfers& transfers_;
    std::pair<int, std::uint64_t> key_;
  };

  Transfers(int rank, Router& router) : rank_(rank), router_(router) {
    router.attach(Protocol::transfers, *this);
  }

 private:
  void on_frame(int peer, const Frame& frame) override;

  int rank_;
  Router& router_;
  std::uint64_t begun_ = 0;
  std::map<std::uint64_t, Outgoing*> outgoing_;
  std::map<std::pair<int, std::uint64_t>, Incoming*> incoming_;
};

}  // namespace rondo::detail
