#pragma once
#include <rondo/runtime/detail/wait.hpp>
#include <rondo/runtime/transport/farewell.hpp>
#include <rondo/runtime/transport/link.hpp>

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

namespace rondo::detail {

/// Takes the frames of one kind of traffic: the actors', or one group's. None of its calls may
/// wait, and so a link always drains.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  /// The payload is good until the call returns, unless the frame is held. To throw
  /// `Code::protocol` cuts the link, and anything else fails this rank.
  virtual void on_frame(int peer, const Frame& frame) = 0;
  virtual std::optional<Notice> notice_for(int /*peer*/) const { return std::nullopt; }
  virtual void on_lost(int peer, const Error& cause) = 0;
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

/// A rank's links: opens them when they are first needed, hands their frames to the sinks, and
/// remembers which ranks are gone.
class Router {
 public:
  explicit Router(Engine& engine);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router();

  void use(Network& network) noexcept { network_ = &network; }
  void attach_actors(FrameSink& sink) noexcept { actors_ = &sink; }
  /// Frames that came before their group was attached are handed over now.
  void attach_group(std::uint64_t channel, FrameSink& sink);
  /// For good: frames that still come are dropped.
  void detach_group(std::uint64_t channel);

  /// Opens the link to `peer` if need be, so that its frames, or its death, will be seen.
  void open(int peer) { reach(peer); }
  void watch(std::span<const int> peers);
  bool linked(int peer) const noexcept { return peers_[peer] && peers_[peer]->link; }
  bool has_links() const noexcept { return !linked_.empty(); }
  /// Why `peer` is gone, or null. A rank that is gone stays gone.
  const Error* lost(int peer) const noexcept {
    return peers_[peer] && peers_[peer]->lost ? &*peers_[peer]->lost : nullptr;
  }
  const std::vector<int>& lost_in_order() const noexcept { return lost_; }

  /// Sends the frame if that takes no waiting. Throws if `peer` is gone.
  bool try_send(int peer, FrameHeader header, Bytes payload, Urgency urgency = Urgency::now);
  /// For a small frame that needs no credit. It never waits or fails: it is queued if need be.
  void post(int peer, FrameHeader header, Bytes payload = {}, Urgency urgency = Urgency::now);
  /// Whether all that was sent to `peer` will arrive without this rank's further help.
  bool flushed(int peer);
  /// Woken when `try_send` or `flushed` may have a new answer.
  WaitQueue& writers(int peer) { return reach(peer).writers; }
  /// Has every writer look again at whether it still wants to wait.
  void wake_writers() noexcept;
  /// Completes "waits for ..." for a writer.
  std::string describe_writer(int peer) const;

  /// As the calls of Link with these names, if there is one.
  void expect(int peer, const Landing& landing) {
    if (linked(peer)) peers_[peer]->link->expect(landing);
  }
  void forget(int peer, const Landing& landing) noexcept {
    if (linked(peer)) peers_[peer]->link->forget(landing);
  }

  /// `peer` may be this rank itself.
  Tally& tally(int peer) { return peers_[peer] ? peers_[peer]->tally : first_tally(peer); }
  /// An error if this rank has not taken all that it, or one that has finished, sent to it.
  std::optional<Error> untaken() const;

  void hold(int peer, const Frame& frame, HeldFrame& place);
  void drop(int peer, HeldFrame& place) noexcept;

  // Shared regions. Each `peer` must have a link that shares memory, unless it is gone.

  std::shared_ptr<Region> make_region(std::size_t bytes) { return network_->make_region(bytes); }
  void share(int peer, const std::shared_ptr<Region>& region);
  std::shared_ptr<Region> take(int peer, std::uint64_t id, Region::Access access);
  /// Wakes those of `peers` that sleep, to look at the flags that this rank has raised. A
  /// `full_fence` must come between the two.
  void ring(std::span<const int> peers);
  void watch(FlagWatch& watch) noexcept { flags_.push_back(watch); }

  /// Moves frames in and out. True if anything happened.
  bool poll();
  /// False if something has arrived meanwhile. Either way, `end_sleep` follows.
  bool prepare_sleep();
  void end_sleep();

  /// Says goodbye to every rank, and returns once that, and all before it, is safely on its way.
  Task<> close(std::optional<Error> failure);
  bool is_closing() const noexcept { return closing_; }
  /// Drops every link. Without `close` before it, that looks like a crash.
  void sever();

  // For the Network.
  void link_up(int peer, std::unique_ptr<Link> link);
  void peer_ended(int peer, const Error& cause);
  /// For a peer that has no link, and so gets no goodbye frame.
  std::vector<std::byte> farewell_for(int peer) const;
  void take_farewell(int peer, Bytes farewell);

 private:
  struct Copy {
    int peer;
    FrameHeader header;
    std::vector<std::byte> payload;
  };
  struct Peer {
    int rank = 0;
    std::unique_ptr<Link> link;
    bool was_idle = true;
    bool has_spoken = false;
    std::list<Copy> backlog;
    List<HeldFrame> held;
    WaitQueue writers;
    std::optional<Error> lost;
    Tally tally;
  };

  Peer& reach(int peer) { return peers_[peer] ? *peers_[peer] : dial(peer); }
  Peer& dial(int peer);
  Peer& entry(int peer);
  Tally& first_tally(int peer);
  void count_dropped(const Peer& peer);
  /// For the exception that is being handled.
  void poll_failed(const Peer& peer);
  Task<> await_delivery();
  bool push_backlog(Peer& peer);
  bool pull(Peer& peer);
  void dispatch(Peer& peer, const Frame& frame);
  static void copy_out_held(Peer& peer);
  void unlink(Peer& peer);
  std::vector<Notice> notices_for(int peer) const;

  Engine& engine_;
  Network* network_ = nullptr;
  FrameSink* actors_ = nullptr;
  std::map<std::uint64_t, FrameSink*> groups_;
  std::set<std::uint64_t> detached_;  // The latest, as only they can have frames on the way.
  std::deque<std::uint64_t> detached_in_order_;
  std::list<Copy> early_;
  List<FlagWatch> flags_;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> linked_;
  std::vector<int> lost_;
  std::optional<Error> failure_;
  bool closing_ = false;
  bool severed_ = false;
};

}  // namespace rondo::detail
