#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/net/departure.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration kExitSilence = 3s;
/// A rank that is turned away may yet be there.
constexpr int kExitTries = 3;

/// By a hash, so that no order of ranks makes them leave one by one.
bool goes_before(int a, int b) {
  return std::pair(stable_hash(bytes_of(a)), a) < std::pair(stable_hash(bytes_of(b)), b);
}

Task<bool> is_acknowledged(const Socket& socket) {
  for (Deadline deadline(kExitSilence); !socket->acknowledged();) {
    if (deadline.has_passed()) co_return false;
    co_await deadline.back_off(20us, 10ms, "");
  }
  co_return true;
}

}  // namespace

Task<> Departure::leave() {
  membership_.begin_leaving();
  // It can fail for want of descriptors, and then the goodbyes are all the more needed.
  const Result<> handed = co_await attempt(hand_over());
  connector_.stop_listening();
  said_goodbye_ = true;
  for (const int peer : router_.linked_ranks()) membership_.say_goodbye(peer);
  for (const int peer : membership_.held()) co_await send_record(peer);
  co_await await_delivery();
  // Of two ranks that end at once, each has its goodbye delivered and then looks. So at least one
  // sees the other's, and can compare their counts.
  for (const int peer : router_.linked_ranks()) router_.drain(peer);
  if (!handed) throw Error(handed.error());
}

void Departure::on_link(int peer) {
  if (said_goodbye_) membership_.say_goodbye(peer);
}

Task<> Departure::hand_over() {
  constexpr int kMostSilent = 4;
  std::map<int, int> failures;
  RankSet unreachable;
  Deadline pace(forever);
  for (int silent = 0;;) {
    co_await outlast_rivals(false);
    RankSet skipped = membership_.ended();
    skipped |= unreachable;
    std::vector<Intent> heirs;
    bool is_ready = true;
    for (const int step : {1, -1}) {
      const int heir = skipped.first_outside(engine_.id + step, step, engine_.numbered);
      if (heir == engine_.id || (!heirs.empty() && heirs[0].rank == heir)) break;
      Intent intent = co_await announce(heir);
      if (intent.socket) {
        heirs.push_back(std::move(intent));
        continue;
      }
      silent += intent.is_silent ? 1 : 0;
      is_ready = silent >= kMostSilent;
      if (++failures[heir] == kExitTries || intent.is_silent) unreachable.insert(heir);
    }
    if (is_ready) is_ready = co_await outlast_rivals(true);
    // An heir says nothing, so one whose connection is readable has dropped it.
    const auto is_waiting = [&](const Intent& heir) {
      if (heir.socket->is_readable() && ++failures[heir.rank] >= 4 * kExitTries) {
        unreachable.insert(heir.rank);  // What listens there is no longer that rank.
      }
      return !heir.socket->is_readable() && !membership_.ended().contains(heir.rank);
    };
    if (is_ready && std::ranges::all_of(heirs, is_waiting)) {
      connector_.stop_listening();
      co_return co_await commit(heirs, true);
    }
    heirs.clear();
    co_await pace.back_off(20us, 1ms, "");
  }
}

Task<bool> Departure::outlast_rivals(bool may_step_back) {
  // A rival that is stopped is late like any other rank, but one that has failed is wanted gone.
  Deadline deadline(engine_.failure() ? 10s : engine_.limits.timeout);
  for (int awaited = -1;;) {
    co_await connector_.catch_up();
    int first = -1;
    for (const Connector::Leaver& rival : connector_.leavers) {
      if (rival.rank == awaited && deadline.has_passed()) stopped_.insert(awaited);
      if (stopped_.contains(rival.rank)) continue;
      if (may_step_back && goes_before(rival.rank, engine_.id)) co_return false;
      if (first < 0) first = rival.rank;
    }
    if (first < 0) co_return true;
    if (std::exchange(awaited, first) != first) deadline.renew();
    co_await deadline.wait(connector_.leavers_changed,
                           [first] { return fmt::format("rank {} to leave first", first); });
  }
}

Task<Departure::Intent> Departure::announce(int peer) {
  Intent intent{peer};
  std::error_code error;
  for (Deadline deadline(kExitSilence); !deadline.has_passed();) {
    intent.socket = co_await connector_.connect(peer, kExitSilence, error);
    if (error.value() != EAGAIN) break;
    co_await deadline.back_off(100us, 10ms, "");
  }
  intent.is_silent = means_silence(error);
  if (!intent.socket) co_return intent;
  const Result<> said = co_await attempt(
      announce_exit(intent.socket, connector_.key(), connector_.visit_to(peer, Purpose::exit)));
  if (said) intent.is_silent = !co_await is_acknowledged(intent.socket);
  if (!said || intent.is_silent) intent.socket = Socket();
  co_return intent;
}

Task<> Departure::commit(const std::vector<Intent>& intents, bool are_heirs) {
  for (const Intent& intent : intents) {
    Task<> writing = intent.socket.write_record(membership_.exit_record(intent.rank, are_heirs));
    static_cast<void>(co_await attempt(timeout(kExitSilence, std::move(writing))));
  }
  for (const Intent& intent : intents) co_await is_acknowledged(intent.socket);
}

Task<> Departure::send_record(int peer) {
  std::vector<Intent> one(1);
  for (int tries = 0; tries < kExitTries && !one[0].is_silent; ++tries) {
    if (membership_.ended().contains(peer)) break;
    one[0] = co_await announce(peer);
    if (one[0].socket) co_return co_await commit(one, false);
  }
}

/// A rank that finished waits for a busy reader of its data, as for any rank that is late. One that
/// failed is wanted gone, and what it had sent no longer matters.
Task<> Departure::await_delivery() {
  const bool has_failed = static_cast<bool>(engine_.failure());
  const Duration limit = engine_.limits.timeout;
  int slow = 0;
  const auto what = [&] { return router_.describe_writer(slow); };
  const auto complaint = [&](Duration waited) {
    return fmt::format("this rank has ended, and has waited {} for {}", to_text(waited), what());
  };
  const Duration began = engine_.loop.now();
  std::set<int> told;
  for (Deadline deadline(limit, [&] { return complaint(Limits::kWarnAfter); });;) {
    slow = -1;
    for (const int peer : router_.linked_ranks()) {
      if (told.contains(peer)) continue;
      Link* link = router_.link(peer);
      if (link == nullptr || (router_.delivered(peer) && (has_failed || link->catch_up())))
        continue;
      const bool has_data = router_.traffic(peer).sent > 0;
      if (engine_.loop.now() - began < (has_data ? 1s : 100ms) || (has_data && !has_failed)) {
        slow = peer;
      } else {
        told.insert(peer);
        co_await send_record(peer);
      }
    }
    if (slow < 0) break;
    if (deadline.has_passed()) throw Error(Code::timeout, complaint(limit), {slow});
    co_await deadline.back_off(20us, 50ms, what);
  }
}

}  // namespace rondo::detail
