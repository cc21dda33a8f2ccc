#pragma once
#include <rondo/runtime/join/settings.hpp>
#include <rondo/runtime/net/handshake.hpp>
#include <rondo/runtime/task/semaphore.hpp>

namespace rondo::detail {

/// How the ranks of a job that meets through a store come to share a secret that is never in it.
///
/// Each puts an X25519 public key there, and rank 0 its address too. At the rendezvous, a rank
/// proves that it has the private key for its entry, and the user's secret if there is one. It then
/// gets the secret that rank 0 has made, masked with a key that only the two have. So to read the
/// store lets nobody in.
/// Someone who can also intercept the network can learn the ranks' addresses, but not the secret.
class StoreKeys {
 public:
  /// The settings must outlive it.
  explicit StoreKeys(const Settings& settings);

  /// For rank 0.
  Task<> publish_rendezvous(const Endpoint& place);
  /// False if the connection is turned away.
  Task<bool> admit(Connection& connection);

  /// For the others. Nothing if rank 0 has not published one, and perhaps an earlier job's.
  Task<std::optional<Endpoint>> find_rendezvous();
  /// For the handshake of that rendezvous. Anyone who reads the store has it.
  const std::string& handshake_secret() const noexcept { return host_key_; }
  /// On a connection that has passed the handshake. False if a later try may do better. Throws
  /// `Code::invalid_argument` if the user's secret differs.
  Task<bool> introduce(Socket& socket);

  /// Once `introduce` has succeeded.
  std::string job_secret() const;

 private:
  Task<> set(std::string key, std::string value);
  Task<std::optional<std::string>> get(std::string key);
  /// Empty if that is no public key.
  std::string shared_with(const std::string& public_key) const;

  const Settings& settings_;
  Key private_key_{};
  std::string public_key_;
  std::string host_key_;  // Rank 0's public one.
  Key made_secret_{};
  bool is_published_ = false;
  Semaphore store_turn_{1};  // A store need not be safe for several threads at once.
};

}  // namespace rondo::detail
