#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/launch/settings.hpp>
#include <rondo/runtime/transport/mesh.hpp>
#include <rondo/runtime/transport/shm_link.hpp>
#include <rondo/runtime/transport/tcp_link.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

std::shared_ptr<const Layout> lay_out(const std::vector<Card>& cards) {
  const Transport transport = cards[0].transport;
  std::vector<std::string> places;
  for (const Card& card : cards) {
    const int rank = static_cast<int>(places.size());
    if (card.transport != transport) {
      throw Error(Code::mismatch,
                  fmt::format("rank 0 wants the transport {}, but rank {} wants {}",
                              name_of(transport), rank, name_of(card.transport)),
                  {0, rank});
    }
    places.push_back(fmt::format("{} {} {}", card.kernel, card.network, card.label));
    if (transport == Transport::shm && places.back() != places.front()) {
      throw Error(
          Code::invalid_argument,
          fmt::format("ranks 0 and {} are on different nodes, which the transport shm cannot "
                      "link; use auto",
                      rank));
    }
  }
  auto layout = std::make_shared<Layout>();
  layout->place(places);
  if (transport == Transport::tcp) layout->within_node = "tcp";
  if (transport == Transport::fabric) layout->within_node = layout->between_nodes = "fabric";
  return layout;
}

bool means_silence(const std::error_code& error) {
  return error.value() == ETIMEDOUT || error.value() == EHOSTUNREACH ||
         error.value() == ENETUNREACH;
}

}  // namespace

Mesh::Mesh(Engine& engine, Reactor& reactor, Directory directory, Listeners listeners,
           const Key& key, Duration host_timeout)
    : engine_(engine),
      reactor_(reactor),
      cards_(std::move(directory.cards)),
      key_(key),
      host_timeout_(host_timeout),
      dialling_(cards_.size()),
      crew_(engine.reporter()) {
  engine.layout = lay_out(cards_);
  if (const Card& own = cards_[engine.id]; own.transport == Transport::fabric && engine.size > 1) {
    const auto is_near = [&](const Card& card) { return card.same_host(own); };
    fabric_ = open_fabric(reactor, {.host = own.tcp.host,
                                    .peers = engine.size - 1,
                                    .spans_hosts = !std::ranges::all_of(cards_, is_near)});
  }
  engine.router.use(*this);
  for (int peer = 0; peer < engine.size; ++peer) {
    // A listener that no rank will dial is closed.
    std::optional<Door>& door = shares_memory(peer) ? local_door_ : tcp_door_;
    if (peer == engine.id || door) continue;
    door.emplace(std::move(shares_memory(peer) ? listeners.local : listeners.tcp), key_, engine.id,
                 crew_, [this](Guest& guest) { return admit(guest); });
  }
}

bool Mesh::shares_memory(int peer) const {
  return engine_.layout->transport(engine_.id, peer) == "shm";
}

const Endpoint& Mesh::endpoint_of(int peer) const {
  return shares_memory(peer) ? cards_[peer].local : cards_[peer].tcp;
}

bool Mesh::settled(int peer) const {
  return engine_.router.linked(peer) || engine_.router.lost(peer) != nullptr;
}

std::unique_ptr<Link> Mesh::link_over_tcp(int peer, Socket socket, Caller caller) {
  return fabric_ ? fabric_->link_to(peer, std::move(socket), caller)
                 : make_tcp_link(std::move(socket));
}

void Mesh::dial(int peer) {
  dialling_[peer] = true;
  crew_.spawn_for(nullptr, reach(peer), fmt::format("dialling rank {}", peer));
}

void Mesh::watch(std::span<const int> peers) {
  for (const int peer : peers) {
    if (peer != engine_.id) engine_.router.open(peer);
  }
}

Task<> Mesh::reach(int peer) {
  bool needs_pulse = is_afar(peer);
  while (!settled(peer) && !leaving_) {
    Socket socket = co_await visit(peer, needs_pulse ? Purpose::pulse : Purpose::link);
    if (!socket) {
      co_await sleep_for(5ms, Timer::Kind::watchdog);
    } else if (std::exchange(needs_pulse, false)) {
      crew_.spawn_for(nullptr, feel_pulse(peer, std::move(socket)), "pulse");
    } else if (shares_memory(peer)) {
      Result<std::unique_ptr<Link>> link = co_await attempt(take_shm_link(std::move(socket)));
      if (link || link.error().code() != Code::rank_lost) {
        engine_.router.link_up(peer, std::move(link.value()));
      }
    } else {
      socket.keep_alive(forever);
      engine_.router.link_up(peer, link_over_tcp(peer, std::move(socket), Caller::self));
    }
  }
  dialling_[peer] = false;
}

Task<Socket> Mesh::visit(int peer, Purpose purpose) {
  std::error_code error;
  Socket socket = co_await Socket::connect(reactor_, endpoint_of(peer), host_timeout_, error);
  if (socket) {
    Result<Verdict> verdict = co_await attempt(knock(socket, key_, {purpose, engine_.id, peer}));
    if (verdict && verdict.value() == Verdict::welcome) co_return socket;
    if (verdict && verdict.value() != Verdict::not_now) {
      co_await give_up_on(peer, unreachable(peer, "what answers there turned this rank away"));
    }
    if (socket.ended() && means_silence(*socket.ended())) error = *socket.ended();
  }
  // A full queue of connections, or one that was cut short, only means that the peer is busy.
  if (error && error.value() != ENOBUFS && error.value() != EAGAIN && error.value() != ECONNRESET) {
    co_await give_up_on(peer, unreachable(peer, error.message()));
  }
  co_return Socket();
}

Error Mesh::unreachable(int peer, const std::string& why) const {
  return loss_of(peer, fmt::format("has died or cannot be reached: rank {} tried {} ({})",
                                   engine_.id, to_text(endpoint_of(peer)), why));
}

void Mesh::confirm_loss(int peer, const Error& loss) {
  crew_.spawn_for(nullptr, give_up_on(peer, loss), "waiting for a farewell");
}

void Mesh::collect_farewell(int peer) {
  (shares_memory(peer) ? local_door_ : tcp_door_)->let_in_waiting();
}

Task<> Mesh::give_up_on(int peer, Error loss) {
  // If the peer left in good order, its farewell was sent before it stopped listening.
  for (int round = 0; round < 3 && !settled(peer); ++round) {
    collect_farewell(peer);
    if (!settled(peer)) co_await sleep_for(15ms, Timer::Kind::watchdog);
  }
  if (!settled(peer)) engine_.router.peer_ended(peer, loss);
}

Task<> Mesh::admit(Guest& guest) {
  const int peer = guest.visit.from;
  // A rank that was declared dead stays dead.
  if (peer < 0 || peer >= engine_.size || peer == engine_.id ||
      engine_.router.lost(peer) != nullptr) {
    co_return guest.tell(Verdict::other_job);
  }
  switch (guest.visit.purpose) {
    case Purpose::farewell: engine_.router.take_farewell(peer, guest.note); break;
    case Purpose::pulse:
      guest.socket.keep_alive(host_timeout_);
      guest.tell(Verdict::welcome);
      co_await feel_pulse(peer, std::move(guest.socket));
      break;
    case Purpose::link:
      // When both sides dial at once, the lower rank's call is the one that counts.
      if (leaving_ || settled(peer) || (dialling_[peer] && engine_.id < peer)) {
        co_return guest.tell(Verdict::not_now);
      }
      guest.tell(Verdict::welcome);
      engine_.router.link_up(
          peer, shares_memory(peer) ? offer_shm_link(std::move(guest.socket))
                                    : link_over_tcp(peer, std::move(guest.socket), Caller::peer));
      break;
    default: guest.tell(Verdict::other_job);
  }
}

/// Nothing is ever sent on a pulse connection, so the kernels' keepalive probes go on while the
/// link itself is full, and are answered while the rank computes. Only a lost host stops them.
Task<> Mesh::feel_pulse(int peer, Socket socket) {
  std::byte never{};
  static_cast<void>(co_await attempt(socket.read(mutable_bytes_of(never))));
  if (!socket.ended() || !means_silence(*socket.ended())) co_return;
  engine_.router.peer_ended(
      peer, loss_of(peer, fmt::format("is lost: its host, {}, has been silent for {}",
                                      cards_[peer].tcp.host, to_text(host_timeout_))));
}

Task<> Mesh::send_farewell(int peer) {
  constexpr Duration kPatience = 3s;
  std::error_code error;
  Socket socket = co_await Socket::connect(reactor_, endpoint_of(peer), kPatience, error);
  if (!socket) co_return;
  const Visit visit{Purpose::farewell, engine_.id, peer};
  const std::vector<std::byte> note = engine_.router.farewell_for(peer);
  static_cast<void>(co_await attempt(leave_note(socket, key_, visit, note)));
}

Task<> Mesh::send_farewells(int& next_peer) {
  while (next_peer < engine_.size) {
    const int peer = next_peer++;
    if (peer != engine_.id && !settled(peer)) co_await send_farewell(peer);
  }
}

/// Without this, a rank that found nobody listening could not tell a death from a normal end.
Task<> Mesh::bid_farewell() {
  constexpr int kAtOnce = 32;
  leaving_ = true;

  int next_peer = 0;
  std::vector<Task<>> senders;
  senders.reserve(kAtOnce);
  for (int i = 0; i < kAtOnce; ++i) senders.push_back(send_farewells(next_peer));
  co_await when_all(std::move(senders));
}

}  // namespace rondo::detail
