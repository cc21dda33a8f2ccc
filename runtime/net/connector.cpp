#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/net/connector.hpp>
#include <rondo/runtime/task/deadline.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

namespace {

using namespace std::chrono_literals;

/// For a connection on which nothing is sent. Nothing if the peer has closed it.
Task<std::error_code> end_of(const Socket& socket) {
  for (std::byte never{}; socket->read_some(mutable_bytes_of(never)) == 0 && !socket->ended;) {
    co_await socket->wait(Socket::Event::readable);
  }
  co_return socket->ended && socket->ended->value() != EPIPE ? *socket->ended : std::error_code();
}

}  // namespace

Connector::Connector(Engine& engine, Platform& platform, Router& router, Membership& membership,
                     const PeerTable& peers, Admissions& admissions, JobAccess& access,
                     std::function<void(int)> on_link)
    : engine_(engine),
      platform_(platform),
      router_(router),
      membership_(membership),
      peers_(peers),
      admissions_(admissions),
      key_(access.welcome.key),
      host_timeout_(access.host_timeout),
      encrypts_(access.encrypts),
      serve_watcher_(access.serve_watcher),
      on_link_(std::move(on_link)),
      tasks_(engine.reporter()) {
  membership.collect_exits = [this] {
    for (Acceptor& acceptor : acceptors_) acceptor.accept_waiting();
    return leavers.empty();
  };
  for (Socket* listener : {&access.local_listener, &access.tcp_listener}) {
    if (listener == &access.local_listener && peers.layout->within_node == "tcp") continue;
    acceptors_.emplace_back(
        std::move(*listener), key_, engine.id, tasks_,
        [this](Connection& connection) { return admit(connection); }, access.for_applicants);
  }
}

Task<> Connector::join_overlay(Duration limit) {
  links_ = platform_.open_transports(peers_, engine_.id);
  const RankSet ranks =
      engine_.is_newcomer() ? RankSet::of(admissions_.lineup().members) : RankSet(0, engine_.size);
  const int size = ranks.size();
  const int place = (ranks - RankSet(engine_.id, engine_.numbered)).size();
  int peer = 0;
  const auto what = [&] { return router_.describe_writer(peer); };
  Deadline deadline(limit, [&] { return "the job has not begun, for want of " + what(); });
  // Forwards first, so that the ranks behind have mostly dialled by the time that they are wanted.
  for (const int step : {1, -1}) {
    std::vector<int> peers;
    for (int distance = 1; distance <= size / 2; distance *= distance < 4 ? 2 : 4) {
      router_.open(peers.emplace_back(ranks.at((place + size + step * distance) % size)));
    }
    // All members are waiting for a newcomer, so none that is stuck may hold it up.
    if (engine_.is_newcomer()) continue;
    for (const int next : peers) {
      for (peer = next; is_wanted(peer);) {
        if (deadline.has_passed()) throw timed_out(limit, what(), {peer}, "join");
        co_await deadline.wait(router_.writers(peer), what);
      }
    }
  }
}

bool Connector::is_afar(int peer) const {
  return !peers_.info(peer).same_host(peers_.info(engine_.id));
}

const Endpoint& Connector::endpoint_of(int peer) const {
  const PeerInfo& info = peers_.info(peer);
  return peers_.shares_memory(engine_.id, peer) ? info.local : info.tcp;
}

bool Connector::is_wanted(int peer) const {
  return !router_.linked(peer) && membership_.lost(peer) == nullptr && !unlinked_.contains(peer) &&
         !membership_.is_leaving();
}

Task<Socket> Connector::connect(int peer, Duration silence, std::error_code& error) {
  const Endpoint endpoint = endpoint_of(peer);  // The peer may be forgotten meanwhile.
  co_return co_await platform_.connect(endpoint, silence, error);
}

/// A newcomer was listening a moment ago, and perhaps no link has yet been made that would tell of
/// its death.
bool Connector::has_failed_enough(int peer, int failures, Duration failing) const {
  const PeerTable::Newcomer* newcomer = peers_.newcomer(peer);
  const bool is_new =
      newcomer != nullptr && engine_.loop.now() - newcomer->learnt_at < host_timeout_;
  return failing >= host_timeout_ * 0.9 || (is_new && failures >= 6);
}

void Connector::dial(int peer) {
  tasks_.spawn_for(nullptr, keep_dialling(peer), fmt::format("dialling rank {}", peer));
}

/// A rank that refuses may have finished, which its heirs know. Otherwise it is dead once it has
/// refused for the host timeout, or for a moment if another rank has lost it too.
Task<> Connector::keep_dialling(int peer) {
  ++unsettled_;
  co_await Yield(Wait::OnCancel::stay);  // A refusal can come at once, while the caller is at work.
  Duration failing_since = forever;
  int failures = 0;
  for (Duration pause = 200us; is_wanted(peer); pause = std::min<Duration>(2 * pause, 100ms)) {
    const Duration began = engine_.loop.now();
    dialling_.insert(peer);
    membership_.hold(peer);
    const bool needs_keepalive = is_afar(peer) && !keepalives_.contains(peer);
    std::string obstacle;
    if (needs_keepalive) obstacle = co_await try_keepalive(peer);
    bool has_answered = needs_keepalive && keepalives_.contains(peer);
    if ((has_answered || !needs_keepalive) && is_wanted(peer)) obstacle = co_await try_link(peer);
    has_answered |= obstacle.empty();
    dialling_.erase(peer);
    if (!unlinked_.contains(peer)) membership_.release(peer);
    if (!is_wanted(peer)) break;

    failing_since = has_answered ? forever : std::min(failing_since, began);
    const Duration failing = has_answered ? Duration() : engine_.loop.now() - failing_since;
    failures = has_answered ? 0 : failures + 1;
    if (has_answered) {
      membership_.end_inquiry(peer);
    } else if (const Error* rumour = membership_.rumour_of(peer)) {
      if (failures >= 4 || failing >= 1s) membership_.give_up_on(peer, *rumour);
    } else if (membership_.inquire(peer) && has_failed_enough(peer, failures, failing)) {
      membership_.give_up_on(
          peer, loss_of(peer, fmt::format("has died or cannot be reached: rank {} tried {} ({})",
                                          engine_.id, to_text(endpoint_of(peer)), obstacle)));
    }
    if (is_wanted(peer)) co_await pause_for(pause, "");
  }
  membership_.end_inquiry(peer);
  --unsettled_;
}

Task<std::string> Connector::try_keepalive(int peer) {
  Socket socket;
  std::string obstacle = co_await try_visit(peer, Purpose::keepalive, socket);
  if (socket) tasks_.spawn_for(nullptr, watch_host(peer, std::move(socket)), "keepalive");
  co_return obstacle;
}

Task<std::string> Connector::try_link(int peer) {
  Socket socket;
  std::string obstacle = co_await try_visit(peer, Purpose::link, socket);
  if (!socket) co_return obstacle;
  socket->keep_alive(forever);
  Result<std::unique_ptr<Link>> link = co_await attempt(links_->dialled(peer, std::move(socket)));
  if (link || link.error().code() != Code::rank_lost) add_link(peer, std::move(link.value()));
  co_return "";
}

Task<std::string> Connector::try_visit(int peer, Purpose purpose, Socket& socket) {
  const Duration silence = membership_.rumour_of(peer) != nullptr ? 2s : host_timeout_;
  std::error_code error;
  Socket made = co_await connect(peer, silence, error);
  // A full queue of connections, or one that is cut short, only means that the peer is busy.
  if (error.value() == ENOBUFS || error.value() == EAGAIN || error.value() == ECONNRESET) {
    co_return "";
  }
  if (!made) co_return error.message();
  membership_.note_reachable(peer);
  if (silence != host_timeout_) made->keep_alive(host_timeout_);
  const Result<Verdict> verdict =
      co_await attempt(authenticate(made, key_, visit_to(peer, purpose)));
  if (!verdict) co_return made->ended&& means_silence(*made->ended) ? made->ended->message() : "";
  if (*verdict == Verdict::welcome) socket = std::move(made);
  if (*verdict == Verdict::welcome || *verdict == Verdict::not_now) co_return "";
  co_return "what answers there turned this rank away";
}

void Connector::add_link(int peer, std::unique_ptr<Link> link) {
  if (router_.add_link(peer, std::move(link))) on_link_(peer);
}

void Connector::link_ended(int peer, const std::string& how) {
  unlinked_.insert(peer);
  membership_.hold(peer);
  tasks_.spawn_for(nullptr, judge_end(peer, loss_of(peer, how)), "a link's end");
}

/// A rank that could not put its goodbye on a link has sent its exit record another way, before the
/// link ended. But one that had finished waits until its frames have arrived, unless it is killed.
Task<> Connector::judge_end(int peer, Error loss) {
  ++unsettled_;
  co_await catch_up();
  if (!membership_.ended().contains(peer) ||
      (router_.traffic(peer).received > 0 && !membership_.has_failed(peer))) {
    membership_.give_up_on(peer, loss);
  }
  membership_.release(peer);
  --unsettled_;
}

Task<> Connector::catch_up() {
  for (;;) {
    bool has_more = false;
    for (Acceptor& acceptor : acceptors_) has_more |= acceptor.accept_waiting();
    for (const Leaver& leaver : leavers) has_more |= (*leaver.socket)->is_readable();
    if (!has_more) break;
    co_await pause_for(20us, "");
  }
}

void Connector::stop_listening() {
  for (Acceptor& acceptor : acceptors_) acceptor.stop();
}

Task<> Connector::admit(Connection& connection) {
  const int peer = connection.visit.from;
  if (connection.visit.purpose == Purpose::apply) {
    co_return co_await admissions_.hear(connection, host_timeout_);
  }
  if (connection.visit.purpose == Purpose::watch) co_return co_await serve_watcher_(connection);
  if (peer < 0 || peer == engine_.id) co_return connection.tell(Verdict::other_job);
  // The others may have admitted it a moment ago.
  if (peer >= engine_.numbered) co_return connection.tell(Verdict::not_now);
  if (connection.visit.purpose == Purpose::exit) co_return co_await take_exit(connection);
  if (membership_.lost(peer) != nullptr) co_return connection.tell(Verdict::other_job);
  if (connection.visit.purpose == Purpose::keepalive) {
    connection.socket->keep_alive(host_timeout_);
    connection.tell(Verdict::welcome);
    co_return co_await watch_host(peer, std::move(connection.socket));
  }
  if (connection.visit.purpose != Purpose::link) co_return connection.tell(Verdict::other_job);
  // When both sides dial at once, the lower rank's call is the one that counts.
  if (!links_ || !is_wanted(peer) || (engine_.id < peer && dialling_.contains(peer))) {
    co_return connection.tell(Verdict::not_now);
  }
  connection.tell(Verdict::welcome);
  add_link(peer, links_->accepted(peer, std::move(connection.socket)));
}

Task<> Connector::take_exit(Connection& connection) {
  constexpr std::size_t kLongestExit = std::size_t{64} << 20U;
  Leaver leaver;
  leaver.rank = connection.visit.from;
  leaver.socket = &connection.socket;
  leavers.push_back(leaver);
  leavers_changed.wake_all();
  connection.socket->keep_alive(host_timeout_);
  const Result<std::vector<std::byte>> record =
      co_await attempt(connection.socket.read_record(kLongestExit));
  leavers_changed.wake_all();
  if (record) membership_.hear_exit(leaver.rank, *record);
}

/// Nothing is ever sent on this connection, so the kernels' keepalive probes go on while the link
/// itself is full, and are answered while the rank computes. They can still be lost or held up in a
/// full queue on the way. So a host is lost only if this one has had nothing else from it
/// either, and otherwise the connection is made again.
Task<> Connector::watch_host(int peer, Socket socket) {
  ++keepalives_[peer];
  const std::string host = peers_.info(peer).tcp.host;
  const std::string source = socket->remote_endpoint().host;
  std::error_code error = co_await end_of(socket);
  socket = Socket();
  while (error && error.value() != ECONNREFUSED && keepalives_[peer] == 1) {
    Duration patience = host_timeout_;
    if (means_silence(error)) {
      patience = host_timeout_ / 10 * 9 -
                 std::min({platform_.silence_of(host), platform_.silence_of(source), patience});
    }
    if (patience <= Duration()) {
      membership_.give_up_on(
          peer, loss_of(peer, fmt::format("is lost: its host, {}, has been silent for {}", host,
                                          to_text(host_timeout_))));
    }
    if (!router_.linked(peer)) break;
    error = co_await watch_anew(peer, patience);
  }
  if (--keepalives_[peer] == 0) keepalives_.erase(peer);
}

/// Gives what has ended the new connection, or kept it from being made.
Task<std::error_code> Connector::watch_anew(int peer, Duration patience) {
  const auto code = [](int number) { return std::error_code(number, std::system_category()); };
  co_await pause_for(std::min<Duration>(patience, 100ms), "");
  std::error_code error;
  Result<Socket> made = co_await attempt(timeout(patience, connect(peer, host_timeout_, error)));
  if (!made && made.error().code() == Code::timeout) co_return code(ETIMEDOUT);
  Socket& socket = made.value();
  if (!socket) co_return error;
  const Result<Verdict> verdict =
      co_await attempt(authenticate(socket, key_, visit_to(peer, Purpose::keepalive)));
  if (!verdict) co_return socket->ended.value_or(code(ECONNRESET));
  if (*verdict != Verdict::welcome) co_return code(ECONNREFUSED);
  co_return co_await end_of(socket);
}

}  // namespace rondo::detail
