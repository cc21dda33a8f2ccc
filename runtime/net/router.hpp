#pragma once
#include <rondo/runtime/base/peer_map.hpp>
#include <rondo/runtime/base/rank_set.hpp>
#include <rondo/runtime/net/link.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <list>
#include <vector>

namespace rondo::detail {

/// Takes the frames of one protocol or channel. None of its calls may wait, so a link always
/// drains.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  /// The payload is good until the call returns, unless the frame is held. To throw
  /// `Code::protocol` cuts the link, and anything else fails this rank.
  virtual void on_frame(int peer, const Frame& frame) = 0;
  /// Not called for a rank that has finished, unless this one has tried to reach it.
  virtual void on_lost(int /*peer*/, const Error& /*cause*/) {}
  /// These ranks have long been gone, so nothing need be kept for them.
  virtual void forget(const RankSet& /*ranks*/) {}

 protected:
  [[noreturn]] static void refuse_unknown_frame() {
    throw Error(Code::protocol, "it sent an unknown frame");
  }
};

/// A frame that is kept for later. It stays where it arrived, and is copied out only if the link
/// needs the room, so read `payload` anew after every `co_await`.
class HeldFrame : public Listed<> {
 public:
  Frame frame;

 private:
  friend class Router;
  std::vector<std::byte> copy_;
};

/// For as long as it lives, has `queue` woken when `flag` reaches `value`.
struct FlagWatch : Listed<> {
  FlagWatch(const Flag& flag, std::uint64_t value, WaitQueue& queue)
      : flag(flag), value(value), queue(queue) {}
  const Flag& flag;
  std::uint64_t value;
  WaitQueue& queue;
};

/// Moves frames between a rank's links and its protocols.
class Router final : private Timer {
 public:
  /// Makes the links, and knows which ranks are gone.
  class Owner {
   public:
    virtual ~Owner() = default;
    /// Called once for each peer, when it is first needed.
    virtual void dial(int peer) = 0;
    virtual const Error* lost(int peer) const = 0;
    /// The link has been dropped. `how` completes "rank 3 ...".
    virtual void link_ended(int peer, const std::string& how) = 0;
  };

  /// Counts the frames of actors, channels and transfers.
  struct Traffic {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t sent_bytes = 0;  ///< Of their payloads, and of RMA.
    std::uint64_t received_bytes = 0;
  };

  /// While it lives, the rank counts as waiting for `peer`. It does nothing for -1.
  class WaitingFor {
   public:
    WaitingFor(Router& router, int peer) : router_(router), peer_(peer) {
      if (Peer* known = peer < 0 ? nullptr : router.peers_.find(peer)) {
        known->waited.start(router.engine_.loop);
      } else {
        peer_ = -1;
      }
    }
    WaitingFor(const WaitingFor&) = delete;
    ~WaitingFor() {
      if (peer_ < 0) return;
      if (Peer* known = router_.peers_.find(peer_)) known->waited.stop(router_.engine_.loop);
    }

   private:
    Router& router_;
    int peer_;
  };

  Router(Engine& engine, Owner& owner) : Timer(Kind::watchdog), engine_(engine), owner_(owner) {}

  void attach(Protocol protocol, FrameSink& sink) { sinks_[static_cast<int>(protocol)] = &sink; }

  /// Opens the link to `peer` if need be, so that its frames, or its end, will be seen.
  void open(int peer) { reach(peer); }
  bool linked(int peer) const noexcept { return link(peer) != nullptr; }
  /// Null if there is none. It is good until the next poll.
  Link* link(int peer) const noexcept {
    const Peer* known = peers_.find(peer);
    return known != nullptr ? known->link.get() : nullptr;
  }
  bool has_links() const noexcept { return !linked_.empty(); }
  std::vector<int> linked_ranks() const;
  /// Those of them that have ever been dialled or linked.
  std::vector<int> wanted_among(const RankSet& ranks) const;
  Traffic traffic(int peer) const noexcept {
    const Peer* known = peers_.find(peer);
    return known != nullptr ? known->traffic : Traffic();
  }

  void add_metrics(std::vector<Metric>& all) const;

  /// Sends the frame if that takes no waiting. Throws if `peer` is gone.
  bool try_send(int peer, FrameHeader header, Bytes payload, Urgency urgency = Urgency::now);
  /// For a frame that is small, or has credit. It never waits or fails: it is queued if need be.
  void post(int peer, FrameHeader header, Bytes payload = {}, Urgency urgency = Urgency::now);
  /// Whether all that was sent to `peer` will arrive without this rank's further help.
  bool flushed(int peer);
  /// The same even if the link is dropped.
  bool delivered(int peer);
  /// Woken when `try_send`, `flushed` or `linked` may have a new answer.
  WaitQueue& writers(int peer) { return reach(peer).writers; }
  /// Has every writer look again at whether it still wants to wait.
  void wake_writers() noexcept;
  /// Completes "waits for ..." for a writer.
  std::string describe_writer(int peer) const;

  // As the calls of Link with these names.

  /// `ended` is woken as it ends.
  std::unique_ptr<Rma> write(int peer, FrameHeader header, Bytes payload, WaitQueue& ended);
  std::unique_ptr<Rma> expose(int peer, Bytes bytes, std::vector<std::byte>& ticket);
  std::unique_ptr<Rma> read(int peer, Bytes ticket, MutableBytes place);
  /// Whether any of those is under way.
  bool has_rma() const;

  void hold(int peer, const Frame& frame, HeldFrame& place);
  void drop(int peer, HeldFrame& place) noexcept;
  void watch(FlagWatch& watch) noexcept { flags_.push_back(watch); }

  /// Moves frames in and out. True if anything happened.
  bool poll();
  /// Takes all that has come from `peer`.
  void drain(int peer);
  /// False if something has arrived meanwhile. Either way, `end_sleep` follows.
  bool prepare_sleep();
  void end_sleep();

  /// False if the link is not wanted.
  bool add_link(int peer, std::unique_ptr<Link> link);
  /// `peer` is gone for good, and the sinks are told. `cause` must last until it is forgotten.
  void remove(int peer, const Error& cause);
  /// For ranks that are gone. It is passed on to the sinks.
  void forget(const RankSet& ranks);
  /// From now on only the membership gets frames, as nobody else is left to take them.
  void close() noexcept { is_closed_ = true; }
  /// Drops every link. Without a goodbye before it, that looks like a crash.
  void sever();

 private:
  struct Queued {
    FrameHeader header;
    std::vector<std::byte> payload;
  };
  struct Peer {
    int rank = 0;
    bool was_idle = true;
    bool is_trimmed = true;
    bool is_parked = false;
    std::unique_ptr<Link> link;
    const Error* lost = nullptr;
    Traffic traffic;
    Stopwatch waited;
    std::uint64_t frames_at_tick = 0;
    std::list<Queued> backlog;
    List<HeldFrame> held;
    List<Rma> rmas;
    WaitQueue writers;
  };

  Peer& reach(int peer) {
    Peer* known = peers_.find(peer);
    if (known == nullptr) return dial(peer);
    unpark(*known);
    return *known;
  }
  void unpark(Peer& peer) {
    if (peer.is_parked) [[unlikely]] {
      peer.is_parked = false;
      polled_.push_back(&peer);
    }
  }
  Peer& dial(int peer);
  Peer& entry(int peer);
  bool push_backlog(Peer& peer);
  bool pull(Peer& peer);
  static std::unique_ptr<Rma> follow(Peer& peer, std::unique_ptr<Rma> rma);
  static bool advance_rmas(Peer& peer);
  /// The same, but what it throws cuts the link or fails the rank.
  bool serve(Peer& peer);
  void dispatch(Peer& peer, const Frame& frame);
  static void copy_out_held(Peer& peer);
  void unlink(Peer& peer);
  /// Trims the links that have been idle since it last fired.
  void fire() override;

  Engine& engine_;
  Owner& owner_;
  std::array<FrameSink*, kProtocols> sinks_{};
  List<FlagWatch> flags_;
  PeerMap<Peer> peers_;
  std::vector<int> wanted_;  // Their keys.
  std::vector<Peer*> linked_;
  std::vector<Peer*> polled_;  // Those of them that are not parked.
  bool is_closed_ = false;
  bool is_severed_ = false;
};

}  // namespace rondo::detail
