#pragma once
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rondo {

/// How frames travel between ranks. All ranks of a job must choose alike.
enum class Transport : std::uint8_t {
  automatic,  ///< Shared memory within a node, and TCP between nodes.
  shm,        ///< Shared memory only. A job on several nodes is refused.
  tcp,        ///< Even within a node.
  fabric,     ///< libfabric, with the provider that FI_PROVIDER picks.
};

/// A host application's key-value store, through which the ranks of one job find each other. It
/// carries only an address and public keys, so reading it gives no access to the job. Whoever can
/// write to it can join a job that has no `secret`. It is called from another thread and may block;
/// an exception that it throws ends the rank.
///
/// Rank N sets the one key "rondo/rank/N". Entries left by an earlier job do no harm, but jobs that
/// start at the same time need a prefix each.
class Store {
 public:
  virtual ~Store() = default;
  /// Replaces any earlier value. Both are plain text.
  virtual void set(const std::string& key, const std::string& value) = 0;
  /// Nothing if the key has not been set yet. It is then asked again.
  virtual std::optional<std::string> get(const std::string& key) = 0;
};

/// How a rank joins its job. What is left unset comes from the environment, where a launcher puts
/// it.
struct Options {
  /// Both or neither. With them, no launcher is looked for, and a job of more than one rank needs
  /// `rendezvous` or `store`.
  std::optional<int> rank{};
  std::optional<int> size{};
  /// "host:port", at which rank 0 will listen (RONDO_RENDEZVOUS).
  std::string rendezvous{};
  std::shared_ptr<Store> store{};
  /// What every rank must know to be let in (RONDO_SECRET).
  std::string secret{};
  /// The network interface, or the address, at which other hosts reach this rank (RONDO_INTERFACE).
  std::string interface{};
  /// Ranks with different labels act as if they were on different nodes (RONDO_NODE).
  std::string node{};
  std::optional<Transport> transport{};  ///< RONDO_TRANSPORT
  /// How long a collective, or joining, may make no progress: 30 minutes (RONDO_TIMEOUT).
  std::optional<Duration> timeout{};
  /// How long a host may be silent before its ranks count as dead: 30 s (RONDO_HOST_TIMEOUT).
  /// TCP keepalive rounds it down to whole seconds, from 2 to 86,400.
  std::optional<Duration> host_timeout{};
  /// Whether TCP between hosts is encrypted, as it is by default (RONDO_ENCRYPT).
  std::optional<bool> encrypt{};
  /// Makes this process a newcomer to a running job: "host:port" of one member or more, with commas
  /// between, or "local" for this user's job on this machine (RONDO_JOIN).
  /// A host name stands for all its addresses. With a rendezvous too, the process joins the job if
  /// it is running, and otherwise helps to begin it. One that is restarted just as the job finishes
  /// therefore waits for the timeout, and fails.
  std::string join{};
  /// The port at which other hosts can reach this rank, or if that is taken the next free one
  /// (RONDO_PORT). With 0 the system picks one.
  std::optional<std::uint16_t> port{};
};

/// The options for each rank of a job that lives wholly in this process. Run each with its own, on
/// threads or on one host loop.
std::vector<Options> local_job(int ranks, const Options& shared = {});

}  // namespace rondo
