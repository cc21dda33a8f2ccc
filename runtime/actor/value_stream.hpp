#pragma once
#include <rondo/runtime/actor/envelope.hpp>
#include <rondo/runtime/net/network.hpp>

#include <list>
#include <map>

namespace rondo::detail {

/// Carries boxed values of any size to other ranks, in the order given. A long one is an eager
/// transfer, straight from its arrays and into the receiver's.
class ValueStream {
 public:
  class Recipient {
   public:
    virtual ~Recipient() = default;
    /// Decodes a value, whose blocks may still be on their way. Null has it thrown away.
    virtual EnvelopePtr open(int peer, const FrameHeader& header, Decoder& in) = 0;
    virtual void arrived(int peer, const FrameHeader& header, EnvelopePtr value,
                         std::uint64_t bytes) = 0;
    /// The right to answer `slot` has left this rank for `peer`.
    virtual void slot_left(ReplyTo slot, int peer) = 0;
  };

  /// Stands in for the first frame of a long value, and has that frame's fields.
  struct LongValue {
    static constexpr auto kKind = frame_kind(Protocol::actors, 0);
  };

  struct Receipt {
    std::uint64_t bytes;
    std::uint64_t ticket;  ///< For `sent`, or 0 if the value has left already.
  };

  ValueStream(Engine& engine, Network& network, Recipient& recipient)
      : engine_(engine), network_(network), recipient_(recipient), tasks_(engine.reporter()) {}

  /// Takes the value unless it throws.
  Receipt send(int peer, FrameHeader header, EnvelopePtr value);
  /// Waits until a value will arrive without this rank's help. Throws if the peer is lost first.
  Task<> sent(int peer, std::uint64_t ticket);

  /// For a frame that carries a whole value, or announces a long one.
  void on_frame(int peer, const Frame& frame);
  void forget(const RankSet& ranks) {
    std::erase_if(routes_, [&](const auto& route) { return ranks.contains(route.first); });
  }
  void on_lost(int peer) { incoming_.erase(peer); }

  /// Sends what is queued, unless told to `give_up`, and ends its tasks. Throws `Code::timeout`
  /// if a peer has not taken its share within the rank's limit.
  Task<> close(bool give_up);

 private:
  struct Outgoing {
    FrameHeader header;
    EnvelopePtr value;
    Encoder encoded;
  };
  struct Route {
    std::list<Outgoing> queue;
    std::uint64_t queued = 0;
    std::uint64_t done = 0;
    WaitQueue progress;
  };
  /// First the head arrives, and then each block.
  struct Incoming final : Transfers::Incoming {
    Incoming(ValueStream& stream, int peer, std::uint64_t id)
        : Transfers::Incoming(stream.network_.transfers, peer, id), stream(stream), peer(peer) {}
    void on_chunk() override;

    ValueStream& stream;
    int peer;
    FrameHeader header;
    std::uint64_t bytes = 0;
    std::vector<std::byte> head;
    EnvelopePtr value;
    std::vector<MutableBytes> blocks;  // The next is last.
  };

  Task<> work_off(int peer, Route& route);
  Task<> send_frame(int peer, FrameHeader header, Bytes payload);
  Task<> send_long(int peer, const Outgoing& value);

  Engine& engine_;
  Network& network_;
  Recipient& recipient_;
  Encoder scratch_;
  std::map<int, Route> routes_;
  std::map<int, Incoming> incoming_;
  TaskSet tasks_;
};

}  // namespace rondo::detail
