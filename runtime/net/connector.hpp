#pragma once
#include <rondo/runtime/net/admissions.hpp>
#include <rondo/runtime/net/platform.hpp>

namespace rondo::detail {

/// What a rank has from the rendezvous, or from the member that has let it in.
struct JobAccess {
  std::shared_ptr<const JobLayout> layout;
  Welcome welcome;  ///< A rank that began the job has only the key and the directory.
  Key for_applicants{};
  Socket local_listener;
  Socket tcp_listener;
  Duration host_timeout{};
  bool encrypts = true;
  Task<> (*serve_watcher)(Connection& connection) = nullptr;
};

/// Dials and accepts a rank's connections, and makes links of them. A link within a node begins as
/// a Unix connection, and any other as one of TCP's.
class Connector {
 public:
  /// A rank that has said that it is about to hand this one its exit record.
  struct Leaver : Listed<> {
    int rank = 0;
    const Socket* socket = nullptr;
  };

  Connector(Engine& engine, Platform& platform, Router& router, Membership& membership,
            const PeerTable& peers, Admissions& admissions, JobAccess& access,
            std::function<void(int peer)> on_link);

  /// Links this rank to a few others, near and far, so that its death would be seen, and so that
  /// news crosses the job in a few hops.
  Task<> join_overlay(Duration limit);
  /// Keeps trying until `peer` is linked or gone. Either side may dial, and both may at once.
  void dial(int peer);
  void link_ended(int peer, const std::string& how);
  /// Whether some rank is neither linked nor gone, although it is wanted.
  bool is_busy() const noexcept { return unsettled_ > 0; }

  /// Reads all that the kernel has of other ranks' exit records, and of their intents to leave.
  Task<> catch_up();
  /// Empty, with `error` set, if `peer` cannot be reached just now.
  Task<Socket> connect(int peer, Duration silence, std::error_code& error);
  const Key& key() const noexcept { return key_; }
  Visit visit_to(int peer, Purpose purpose) const {
    return {purpose, engine_.id, peer, encrypts_ && is_afar(peer)};
  }
  LinkFactory& links() const noexcept { return *links_; }
  void forget(const RankSet& ranks) {
    std::erase_if(unlinked_, [&](int rank) { return ranks.contains(rank); });
  }
  void stop_listening();
  /// Ends its tasks, which must be done before it is destroyed.
  Task<> close() { return tasks_.dismiss(); }

  List<Leaver> leavers;
  WaitQueue leavers_changed;

 private:
  bool is_afar(int peer) const;
  const Endpoint& endpoint_of(int peer) const;
  bool is_wanted(int peer) const;
  bool has_failed_enough(int peer, int failures, Duration failing) const;

  Task<> keep_dialling(int peer);
  /// These give why `peer` cannot be reached, or nothing if it has answered or is only busy.
  Task<std::string> try_keepalive(int peer);
  Task<std::string> try_link(int peer);
  Task<std::string> try_visit(int peer, Purpose purpose, Socket& socket);
  void add_link(int peer, std::unique_ptr<Link> link);
  Task<> judge_end(int peer, Error loss);

  Task<> admit(Connection& connection);
  Task<> take_exit(Connection& connection);
  Task<> watch_host(int peer, Socket socket);
  Task<std::error_code> watch_anew(int peer, Duration patience);

  Engine& engine_;
  Platform& platform_;
  Router& router_;
  Membership& membership_;
  const PeerTable& peers_;
  Admissions& admissions_;
  Key key_;
  Duration host_timeout_;
  bool encrypts_;
  Task<> (*serve_watcher_)(Connection& connection);
  std::function<void(int)> on_link_;
  std::unique_ptr<LinkFactory> links_;
  std::set<int> dialling_;         // With a try under way.
  std::set<int> unlinked_;         // Whose link has ended, and is never made again.
  std::map<int, int> keepalives_;  // How many each peer has.
  int unsettled_ = 0;
  TaskSet tasks_;
  std::list<Acceptor> acceptors_;
};

}  // namespace rondo::detail
