#pragma once
#include <rondo/runtime/net/connector.hpp>
#include <rondo/runtime/task/deadline.hpp>

namespace rondo::detail {

/// How a rank leaves its job, so that no other takes it for dead. It waits for no rank that is
/// busy, unless that one has yet to take data from it.
///
/// First it hands all that it knows to its two heirs. The kernel keeps that for an heir that is
/// busy, but one that is leaving at the same moment might miss it. So a rank tells both of its
/// *intent*, waits until that has arrived, and looks for theirs. Of two neighbours at least one
/// sees the other, and one of them then steps back and tries again, with new heirs. All ranks of a
/// job leave in about log P such rounds.
///
/// Then it says goodbye on each link, and waits until that has arrived.
class Departure {
 public:
  Departure(Engine& engine, Router& router, Membership& membership, Connector& connector)
      : engine_(engine), router_(router), membership_(membership), connector_(connector) {}

  /// Throws `Code::timeout` if the rank has finished, and a peer does not take what it was sent.
  Task<> leave();
  void on_link(int peer);

 private:
  struct Intent {
    int rank = 0;
    Socket socket;           // Empty if the rank cannot be reached.
    bool is_silent = false;  // Then to try again would take as long.
  };

  Task<> hand_over();
  /// True once no rank that this one knows of is leaving, and false if it has to step back.
  Task<bool> outlast_rivals(bool may_step_back);
  Task<Intent> announce(int peer);
  Task<> commit(const std::vector<Intent>& intents, bool are_heirs);
  /// For a rank that has a link to this one, or may have, on which no goodbye will come.
  Task<> send_record(int peer);
  Task<> await_delivery();

  Engine& engine_;
  Router& router_;
  Membership& membership_;
  Connector& connector_;
  std::set<int> stopped_;  // Rivals that are no longer waited for.
  bool said_goodbye_ = false;
};

}  // namespace rondo::detail
