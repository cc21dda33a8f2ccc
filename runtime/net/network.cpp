#include <rondo/runtime/net/network.hpp>

#include <fmt/core.h>

namespace rondo::detail {

Network::Network(Engine& engine)
    : router(engine, *this),
      transfers(engine, router),
      membership(engine, router, channels, deliveries),
      surveys(engine, router, channels, membership),
      admissions(engine, membership, peers),
      engine_(engine) {
  membership.on_forget = [this](const RankSet& ranks) {
    peers.forget(ranks);
    if (connector_) connector_->forget(ranks);
  };
  router.attach(Protocol::channels, channels);
}

void Network::open(Platform& platform, JobAccess access) {
  peers.layout = access.layout;
  admissions.begin(access.welcome);
  connector_.emplace(engine_, platform, router, membership, peers, admissions, access,
                     [this](int peer) {
                       membership.notice_log().on_link(peer);
                       departure_->on_link(peer);
                     });
  departure_.emplace(engine_, router, membership, *connector_);
}

Task<> Network::leave() {
  if (!departure_ || engine_.loop.abandoned()) co_return;
  channels.on_leaving();
  router.close();
  surveys.disarm();
  co_await departure_->leave();
}

void Network::sever() {
  router.sever();
  surveys.disarm();
  if (!membership.is_leaving()) membership.begin_leaving();
}

Task<> Network::close() {
  sever();
  if (connector_) co_await connector_->close();
  departure_.reset();
  connector_.reset();
}

std::optional<Error> Network::untaken() const {
  for (const auto& [peer, counter] : deliveries) {
    if (std::optional<Error> error = counter.untaken(engine_.id, peer)) return error;
  }
  return std::nullopt;
}

Task<std::shared_ptr<SharedMemory>> Network::take(int peer, std::uint64_t id) const {
  // The memory goes with a link that ends, and the cause is known a moment later.
  while (router.link(peer) == nullptr) {
    if (const Error* gone = lost(peer)) throw Error(*gone);
    co_await pause_for(std::chrono::microseconds(20), "");
  }
  if (std::shared_ptr<SharedMemory> memory = router.link(peer)->take(id)) co_return memory;
  throw Error(Code::protocol, fmt::format("rank {} spoke of memory that it has not shared", peer),
              {peer});
}

void Network::wake(std::span<const int> peers) const {
  for (const int peer : peers) {
    if (Link* link = router.link(peer)) link->wake();
  }
}

}  // namespace rondo::detail
