#include <rondo/runtime/detail/wait.hpp>
#include <rondo/runtime/sim/wires.hpp>

#include <algorithm>
#include <list>

namespace rondo::detail {

/// One direction of a link. Like a real one, it holds only so much.
struct Wires::Pipe {
  static constexpr std::size_t kCapacity = 2 * kLargestPayload;

  struct Packet {
    Duration arrival;
    std::uint64_t position;
    FrameHeader header;
    std::vector<std::byte> payload;

    std::size_t size() const { return sizeof header + payload.size(); }
  };

  std::list<Packet> travelling;
  std::list<Packet> held;
  std::list<std::shared_ptr<Region>> shared;
  std::size_t bytes = 0;
  std::uint64_t sent = 0;
  Duration busy_until{};
  Duration last_arrival{};
  Duration ends_at = forever;
  bool writer_waits = false;
};

class Wires::End final : public Link {
 public:
  End(Wires& wires, int rank, int peer, std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out)
      : wires_(wires), rank_(rank), peer_(peer), in_(std::move(in)), out_(std::move(out)) {}
  End(const End&) = delete;
  End& operator=(const End&) = delete;
  ~End() override { out_->ends_at = depart(0); }

  bool try_send(const FrameHeader& header, Bytes payload, Urgency /*urgency*/) override {
    if (!has_room()) return false;
    out_->travelling.push_back({depart(sizeof header + payload.size()),
                                out_->sent++,
                                header,
                                {payload.begin(), payload.end()}});
    out_->bytes += out_->travelling.back().size();
    SimReport& report = wires_.report_;
    ++report.frames;
    report.bytes += payload.size();
    const std::vector<int>& node_of = wires_.layout_.node_of;
    if (node_of[rank_] != node_of[peer_]) report.bytes_between_nodes += payload.size();
    return true;
  }

  bool has_room() override {
    out_->writer_waits = out_->bytes >= Pipe::kCapacity;
    return !out_->writer_waits;
  }

  bool catch_up() override { return out_->last_arrival <= wires_.agenda_.now(); }

  bool receive(Frame& frame) override {
    if (in_->travelling.empty() || in_->travelling.front().arrival > wires_.agenda_.now())
      return false;
    in_->held.splice(in_->held.end(), in_->travelling, in_->travelling.begin());
    const Pipe::Packet& packet = in_->held.back();
    frame = {packet.header, packet.payload, packet.position};
    return true;
  }

  void release(std::uint64_t position) override {
    for (; !in_->held.empty() && in_->held.front().position < position; in_->held.pop_front()) {
      in_->bytes -= in_->held.front().size();
    }
    if (in_->bytes < Pipe::kCapacity && std::exchange(in_->writer_waits, false)) {
      wires_.wake_at(wires_.agenda_.now(), peer_);
    }
  }

  /// Also at random, so that small tests reach the code that copies held frames out.
  bool crowded() const override {
    return in_->bytes >= Pipe::kCapacity || wires_.agenda_.random() % 16 == 0;
  }

  const char* ended() const override {
    const bool over = in_->travelling.empty() && in_->ends_at <= wires_.agenda_.now();
    return over ? "died: its link ended without a goodbye" : nullptr;
  }

  bool prepare_sleep(bool /*wants_room*/) override { return true; }

  void share(const std::shared_ptr<Region>& region) override { out_->shared.push_back(region); }

  std::shared_ptr<Region> take(std::uint64_t id, Region::Access /*access*/) override {
    const auto found = std::ranges::find(in_->shared, id, &Region::id);
    if (found == in_->shared.end()) return nullptr;
    std::shared_ptr<Region> region = std::move(*found);
    in_->shared.erase(found);
    return region;
  }

  void ring() override { depart(0); }

 private:
  Duration depart(std::size_t bytes) {
    out_->last_arrival =
        std::max(out_->last_arrival, wires_.arrival(rank_, peer_, bytes, out_->busy_until));
    wires_.wake_at(out_->last_arrival, peer_);
    return out_->last_arrival;
  }

  Wires& wires_;
  int rank_;
  int peer_;
  std::shared_ptr<Pipe> in_;
  std::shared_ptr<Pipe> out_;
};

Wires::Wires(Agenda& agenda, const SimOptions& options, const Layout& layout, SimReport& report,
             std::function<void(int)> wake)
    : agenda_(agenda),
      options_(options),
      layout_(layout),
      report_(report),
      wake_(std::move(wake)),
      node_busy_until_(options.ranks) {}

void Wires::wake_at(Duration moment, int rank) {
  agenda_.at(moment, [this, rank] { wake_(rank); });
}

std::pair<std::unique_ptr<Link>, std::unique_ptr<Link>> Wires::connect(int a, int b) {
  const auto there = std::make_shared<Pipe>();
  const auto back = std::make_shared<Pipe>();
  return {std::make_unique<End>(*this, a, b, back, there),
          std::make_unique<End>(*this, b, a, there, back)};
}

Duration Wires::arrival(int from, int to, std::size_t bytes, Duration& busy_until) {
  const Duration now = agenda_.now();
  const bool near = layout_.node_of[from] == layout_.node_of[to];
  const LinkModel& model = near ? options_.within_node : options_.between_nodes;
  const auto strikes = [&](const Fault& fault, Fault::Kind kind, Duration moment) {
    return fault.kind == kind && std::minmax(fault.rank, fault.other) == std::minmax(from, to) &&
           moment >= fault.at && moment < later(fault.at, fault.length);
  };

  double factor = 1;
  for (const Fault& fault : options_.faults) {
    if (strikes(fault, Fault::Kind::slow, now)) factor *= fault.factor;
  }
  const auto scaled = [](double nanoseconds) {
    return Duration(static_cast<std::int64_t>(nanoseconds));
  };
  const double sending_ns = static_cast<double>(bytes) / model.bytes_per_second * 1e9;
  Duration start = std::max(now, busy_until);
  if (!near) {
    Duration& node_busy = node_busy_until_[layout_.node_of[from]];
    node_busy = std::max(now, node_busy) + scaled(sending_ns);
    start = std::max(start, node_busy - scaled(sending_ns));
  }
  busy_until = start + scaled(sending_ns * factor);
  Duration moment = busy_until + scaled(static_cast<double>(model.latency.count()) * factor) +
                    agenda_.jitter(model.latency);

  // Being held up by one cut may lead into another.
  for (bool held_up = true; held_up && moment != forever;) {
    held_up = false;
    for (const Fault& fault : options_.faults) {
      if (!strikes(fault, Fault::Kind::cut, moment)) continue;
      moment = fault.length >= options_.host_timeout ? forever : fault.at + fault.length;
      held_up = true;
    }
  }
  return moment;
}

}  // namespace rondo::detail
