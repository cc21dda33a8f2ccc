#include <rondo/runtime/net/peer_table.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

const PeerTable::Newcomer* PeerTable::newcomer(int rank) const {
  const auto found = newcomers_.find(rank);
  return found != newcomers_.end() ? &found->second : nullptr;
}

const PeerInfo& PeerTable::info(int rank) const {
  static const PeerInfo forgotten{.tcp = {"127.0.0.1"}};
  if (rank < std::ssize(layout->directory.peers)) return layout->directory.peers[rank];
  const Newcomer* known = newcomer(rank);
  return known != nullptr ? known->info : forgotten;
}

int PeerTable::node_of(int rank) const {
  if (rank < std::ssize(layout->node_of)) return layout->node_of[rank];
  const Newcomer* known = newcomer(rank);
  return known != nullptr ? known->node : rank;
}

void PeerTable::add(int rank, PeerInfo info, Duration now) {
  const std::vector<PeerInfo>& founders = layout->directory.peers;
  const auto is_beside = [&](const PeerInfo& other) { return other.place() == info.place(); };
  int node = rank;
  if (const auto founder = std::ranges::find_if(founders, is_beside); founder != founders.end()) {
    node = layout->node_of[founder - founders.begin()];
  }
  for (const auto& [number, other] : newcomers_) {
    if (is_beside(other.info)) node = other.node;
  }
  newcomers_.emplace(rank, Newcomer{std::move(info), node, now});
}

void PeerTable::forget(const RankSet& ranks) {
  std::erase_if(newcomers_, [&](const auto& entry) { return ranks.contains(entry.first); });
}

std::string_view name_of(Transport transport) {
  return kTransportNames.at(static_cast<std::size_t>(transport));
}

void check_fit(const PeerInfo& first, const PeerInfo& peer, int rank) {
  const std::string one = rank < 0 ? "the job" : "rank 0";
  const std::string other = rank < 0 ? "this newcomer" : fmt::format("rank {}", rank);
  const std::vector<int> both = rank < 0 ? std::vector<int>() : std::vector{0, rank};
  // A newcomer that has no wish takes the job's.
  if (peer.transport != first.transport && (rank >= 0 || peer.transport != Transport::automatic)) {
    throw Error(Code::mismatch,
                fmt::format("{} wants the transport {}, but {} wants {}", one,
                            name_of(first.transport), other, name_of(peer.transport)),
                both);
  }
  if (peer.encrypts != first.encrypts) {
    throw Error(Code::mismatch,
                fmt::format("{} has encryption on, but {} has it off; give every rank the same "
                            "RONDO_ENCRYPT",
                            peer.encrypts ? other : one, peer.encrypts ? one : other),
                both);
  }
  if (first.transport == Transport::shm && peer.place() != first.place()) {
    throw Error(Code::invalid_argument,
                fmt::format("{} and {} are on different nodes, which the transport shm cannot "
                            "link; use auto",
                            one, other));
  }
}

}  // namespace rondo::detail
