#pragma once
#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/transport/card.hpp>
#include <rondo/runtime/transport/fabric/fabric.hpp>
#include <rondo/runtime/transport/handshake.hpp>

#include <optional>

namespace rondo::detail {

struct Listeners {
  Socket local;
  Socket tcp;
};

/// The Network of a real job. It makes each link from a connection: a Unix one for shared memory,
/// and otherwise TCP, which either carries the frames or introduces two ends on the fabric.
class Mesh final : public Network {
 public:
  /// Gives the engine its layout and its network. Throws if the cards ask for the impossible.
  Mesh(Engine& engine, Reactor& reactor, Directory directory, Listeners listeners, const Key& key,
       Duration host_timeout);

  void dial(int peer) override;
  void watch(std::span<const int> peers) override;
  Task<> bid_farewell() override;
  Task<> send_farewell(int peer) override;
  void collect_farewell(int peer) override;
  void confirm_loss(int peer, const Error& loss) override;
  /// Ends the mesh's tasks, which must be done before it is destroyed.
  Task<> close() { return crew_.dismiss(); }

 private:
  bool shares_memory(int peer) const;
  bool is_afar(int peer) const { return !cards_[peer].same_host(cards_[engine_.id]); }
  const Endpoint& endpoint_of(int peer) const;
  bool settled(int peer) const;
  std::unique_ptr<Link> link_over_tcp(int peer, Socket socket, Caller caller);

  Task<> reach(int peer);
  /// Empty if the peer was given up on, or should be tried again.
  Task<Socket> visit(int peer, Purpose purpose);
  Task<> give_up_on(int peer, Error loss);
  Error unreachable(int peer, const std::string& why) const;
  Task<> admit(Guest& guest);
  Task<> feel_pulse(int peer, Socket socket);
  Task<> send_farewells(int& next_peer);

  Engine& engine_;
  Reactor& reactor_;
  std::vector<Card> cards_;
  Key key_;
  Duration host_timeout_;
  std::vector<bool> dialling_;
  bool leaving_ = false;
  std::unique_ptr<Fabric> fabric_;  // Null unless the job's transport is the fabric.
  Crew crew_;
  std::optional<Door> local_door_;
  std::optional<Door> tcp_door_;
};

}  // namespace rondo::detail
