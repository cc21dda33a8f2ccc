#pragma once
#include <rondo/runtime/actor/parcel.hpp>
#include <rondo/runtime/detail/scope.hpp>
#include <rondo/runtime/transport/router.hpp>

#include <list>
#include <map>

namespace rondo::detail {

/// Carries boxed values of any size to other ranks, in the order given. A long one goes in pieces,
/// straight from its arrays and into the receiver's.
class Courier {
 public:
  class Recipient {
   public:
    virtual ~Recipient() = default;
    /// Decodes a value, whose blocks may still be on their way. Null has it thrown away.
    virtual ParcelPtr open(int peer, const FrameHeader& header, Decoder& in) = 0;
    virtual void arrived(int peer, const FrameHeader& header, ParcelPtr value) = 0;
    /// The right to answer `slot` has left this rank for `peer`.
    virtual void slot_left(ReplyTo slot, int peer) = 0;
  };

  Courier(Router& router, Recipient& recipient, std::uint64_t largest_value, Crew::Report report);

  /// Takes the value unless it throws. Gives a ticket for `sent`, or 0 if it has left already.
  std::uint64_t send(int peer, FrameHeader header, ParcelPtr value);
  /// Waits until a value will arrive without this rank's help. Throws if the peer is lost first.
  Task<> sent(int peer, std::uint64_t ticket);

  /// For a frame that carries a whole value, announces a long one, or is a piece of that.
  void on_frame(int peer, const Frame& frame);
  void on_lost(int peer) { incoming_.erase(peer); }

  /// Sends what is queued, unless told to `give_up`, and ends its tasks. Throws `Code::timeout`
  /// if a peer has not taken its share within the rank's limit.
  Task<> close(bool give_up);

 private:
  struct Outgoing {
    FrameHeader header;
    ParcelPtr value;
    Encoder encoded;
  };
  struct Route {
    std::list<Outgoing> queue;
    std::uint64_t queued = 0;
    std::uint64_t done = 0;
    WaitQueue progress;
  };
  struct Incoming {
    FrameHeader header;
    std::uint64_t head_left = 0;
    std::uint64_t blocks_left = 0;
    std::vector<std::byte> head;
    ParcelPtr value;
    std::vector<MutableBytes> blocks;  // The next is last.
  };

  Task<> work_off(int peer, Route& route);
  Task<> send_frame(int peer, FrameHeader header, Bytes payload);
  Task<> send_pieces(int peer, Bytes bytes);
  void take_piece(int peer, Bytes piece);

  Router& router_;
  Recipient& recipient_;
  std::uint64_t largest_value_;
  Encoder scratch_;
  std::map<int, Route> routes_;
  std::map<int, Incoming> incoming_;
  Crew crew_;
};

}  // namespace rondo::detail
