#pragma once
#include <rondo/runtime/net/router.hpp>

#include <map>

namespace rondo::detail {

/// Moves buffers that are too long for a frame, in chunks, straight to where they are wanted.
///
/// The sender tells the receiver a transfer's id in a frame of its own. An *eager* transfer, which
/// has credit, follows at once. A *rendezvous* waits until the receiver has a place, and pulls it.
/// Where the link has RMA, the sender offers a long stretch, and the receiver reads it.
class Transfers final : private FrameSink {
 public:
  enum class Answer : std::uint8_t { read, broken_off, never_begun };

  /// It is given up if it is destroyed early.
  class Outgoing {
   public:
    Outgoing(Transfers& transfers, int peer);
    Outgoing(const Outgoing&) = delete;
    Outgoing& operator=(const Outgoing&) = delete;
    ~Outgoing();

    /// Sends the front of `rest`, in a frame of up to `most` bytes or by RMA, and takes it off.
    /// False if the call must be repeated, with the same bytes, after a wait for the `obstacle`.
    /// Throws if the peer, which may be this rank, is gone.
    bool try_send_chunk(Bytes& rest, std::size_t most = kLargestPayload);
    WaitQueue& obstacle();

    const int peer;
    const std::uint64_t id;
    bool is_pulled = false;
    WaitQueue changed;

   private:
    friend Transfers;
    bool try_offer(Bytes bytes);
    void withdraw_offer();
    void end_offer(Answer answer);

    Transfers& transfers_;
    std::unique_ptr<Rma> exposure_;
    std::size_t offered_ = 0;  // And not yet answered.
    std::size_t read_ = 0;     // And not yet taken off.
    bool has_failed_to_offer_ = false;
  };

  /// Once it is destroyed, its place is not touched, and chunks that still come are dropped.
  class Incoming {
   public:
    Incoming(Transfers& transfers, int peer, std::uint64_t id);
    Incoming(const Incoming&) = delete;
    Incoming& operator=(const Incoming&) = delete;
    virtual ~Incoming();

    void pull();
    bool is_whole() const noexcept { return filled == size; }

    /// Changes the place at any time. The caller moves what is filled.
    void move_to(std::byte* other);

    // These may be changed before the first chunk, and in `on_chunk`.
    std::byte* place = nullptr;  ///< Null has them thrown away.
    std::size_t size = 0;
    std::size_t filled = 0;

   private:
    friend Transfers;
    /// It may destroy the transfer.
    virtual void on_chunk() = 0;
    void read(Bytes ticket, std::size_t bytes);
    void answer(Answer how);

    Transfers& transfers_;
    std::pair<int, std::uint64_t> key_;
    std::unique_ptr<Rma> reading_;
  };

  Transfers(const Engine& engine, Router& router) : engine_(engine), router_(router) {
    router.attach(Protocol::transfers, *this);
  }

 private:
  void on_frame(int peer, const Frame& frame) override;
  void on_lost(int peer, const Error& cause) override;

  const Engine& engine_;
  Router& router_;
  std::uint64_t begun_ = 0;
  std::map<std::uint64_t, Outgoing*> outgoing_;
  std::map<std::pair<int, std::uint64_t>, Incoming*> incoming_;
};

}  // namespace rondo::detail
