#include <rondo/runtime/host/rank_status.hpp>
#include <rondo/runtime/net/addresses.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/task/wait_monitor.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {
constexpr std::chrono::seconds kLongestSilence{10};
}

Task<> serve_watcher(Connection& connection) {
  const Engine& engine = Loop::current().engine();
  const Network& network = *engine.network;
  connection.socket->keep_alive(kLongestSilence);
  connection.tell(Verdict::welcome);
  for (std::uint8_t with_members = 0;;) {
    co_await connection.socket.read(mutable_bytes_of(with_members));
    RankStatus status{engine.id, engine.rank->metrics(), describe_waits(engine)};
    const RankSet members =
        RankSet(0, with_members != 0 ? engine.numbered : 0) - network.membership.gone();
    for (const int rank : members.ranks()) status.members[rank] = network.peers.info(rank).tcp;
    co_await connection.socket.write_record(to_bytes(status));
  }
}

Task<StatusClient> StatusClient::connect(Platform& platform, Endpoint endpoint, Key key,
                                         bool encrypts) {
  StatusClient made;
  std::error_code error;
  made.socket_ = co_await platform.connect(endpoint, kLongestSilence, error);
  if (!made.socket_) {
    throw Error(Code::rank_lost, fmt::format("{}: {}", to_text(endpoint), error.message()));
  }
  const Visit visit{Purpose::watch, kAnyRank, kAnyRank, encrypts && !is_loopback(endpoint.host)};
  const Verdict verdict = co_await authenticate(made.socket_, key, visit);
  if (verdict == Verdict::welcome) co_return made;
  throw Error(Code::invalid_argument, fmt::format("{}: {}", to_text(endpoint), to_text(verdict)));
}

Task<RankStatus> StatusClient::status(bool with_members) const {
  constexpr std::size_t kLongestStatus = std::size_t{64} << 20U;
  co_await socket_.write(bytes_of(with_members));
  const std::vector<std::byte> record = co_await socket_.read_record(kLongestStatus);
  co_return from_bytes<RankStatus>(record);
}

}  // namespace rondo::detail
