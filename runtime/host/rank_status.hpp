#pragma once
// How a process outside a job looks into it. It proves a key that is made of the job's secret, and
// that lets it do nothing else. Each question then gets a `RankStatus`.
#include <rondo/runtime/metrics.hpp>
#include <rondo/runtime/net/network.hpp>

namespace rondo::detail {

struct RankStatus {
  int rank = 0;
  std::vector<Metric> metrics;
  std::string waits;                ///< As in the report of waits.
  std::map<int, Endpoint> members;  ///< If they were asked for: all that are not gone.
};

/// A rank's side. It lasts until the watcher has gone.
Task<> serve_watcher(Connection& connection);

/// The watcher's side, for one rank. Its calls throw if that cannot be reached, or refuses.
class StatusClient {
 public:
  static Task<StatusClient> connect(Platform& platform, Endpoint endpoint, Key key, bool encrypts);
  Task<RankStatus> status(bool with_members) const;

 private:
  Socket socket_;
};

}  // namespace rondo::detail
