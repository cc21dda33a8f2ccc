#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/join/rendezvous_server.hpp>
#include <rondo/runtime/net/news.hpp>
#include <rondo/runtime/task/deadline.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

Key rendezvous_key(std::string_view secret, std::string_view job) {
  return derive_key(secret, fmt::format("rendezvous {}", job));
}

struct RendezvousServer::Round {
  explicit Round(int size) : peers(size), missing(size) {}

  Task<> concluded() {
    while (answer.empty()) co_await done.wait("");
  }

  std::vector<std::optional<PeerInfo>> peers;
  int missing;
  std::vector<std::byte> answer;  // An encoded RendezvousAnswer.
  WaitQueue done;
};

RendezvousServer::RendezvousServer(Platform& platform, Socket listener, const Key& key, int size,
                                   Duration timeout, Life life, TaskSet::Report report, Vet vet)
    : platform_(platform),
      size_(size),
      timeout_(timeout),
      life_(life),
      vet_(std::move(vet)),
      round_(std::make_shared<Round>(size)),
      sockets_(size),
      waits_(size),
      tasks_(std::move(report)),
      acceptor_(std::move(listener), key, kRendezvous, tasks_,
                [this](Connection& connection) { return admit(connection); }) {}

std::vector<int> RendezvousServer::absent() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < size_; ++rank) {
    if (!round_->peers[rank]) ranks.push_back(rank);
  }
  return ranks;
}

void RendezvousServer::conclude(const RendezvousAnswer& outcome) {
  if (!round_->answer.empty()) return;
  round_->answer = to_bytes(outcome);
  round_->done.wake_all();
  if (life_ == Life::lasting) round_ = std::make_shared<Round>(size_);
}

void RendezvousServer::rank_ended(int rank, const std::string& how) {
  endings_[rank] = how;
  if (round_->missing < size_) conclude(loss_of(rank, how + " before the job had begun"));
}

std::optional<Error> RendezvousServer::objection(int rank, const Arrival& arrival) const {
  if (arrival.size != size_ || rank < 0 || rank >= size_) {
    return Error(Code::invalid_argument,
                 fmt::format("this is rank {} of {}, but the job at the rendezvous has {} ranks",
                             rank, arrival.size, size_));
  }
  if (round_->peers[rank]) {
    return Error(Code::invalid_argument,
                 fmt::format("another process has already joined this job as rank {}", rank),
                 {rank});
  }
  if (endings_.empty()) return std::nullopt;
  return loss_of(endings_.begin()->first, endings_.begin()->second + " before the job had begun");
}

Task<> RendezvousServer::admit(Connection& connection) {
  constexpr std::size_t kLongestArrival = 64 * std::size_t{1024};
  if (connection.visit.purpose != Purpose::join) co_return connection.tell(Verdict::other_job);
  // A quick rank can be back for its next job before this rendezvous has made way for that one's.
  if (!round_->answer.empty()) co_return connection.tell(Verdict::not_now);
  connection.tell(Verdict::welcome);
  if (vet_) {
    const bool passed = co_await vet_(connection);
    if (!passed) co_return;
  }
  const std::vector<std::byte> record = co_await connection.socket.read_record(kLongestArrival);
  auto arrival = from_bytes<Arrival>(record);
  const int rank = connection.visit.from;
  if (const std::optional<Error> error = objection(rank, arrival)) {
    log(LogLevel::info, [&] { return fmt::format("turned away a rank: {}", error->what()); });
    const RendezvousAnswer refusal = *error;
    co_await connection.socket.write_record(to_bytes(refusal));
    co_return;
  }
  ++unanswered_;
  const Result<> seated = co_await attempt(take_seat(connection.socket, rank, arrival.info));
  if (--unanswered_ == 0) answered_.wake_all();
  if (seated && life_ == Life::lasting) co_await stay(connection.socket, rank);
}

Task<> RendezvousServer::take_seat(Socket& socket, int rank, const PeerInfo& info) {
  const std::shared_ptr<Round> round = round_;
  round->peers[rank] = info;
  if (round->missing-- == size_) tasks_.spawn_for(nullptr, keep_time(round), "the rendezvous");
  if (round->missing == 0) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    Directory directory{random_token(), Duration(now).count(), {}};
    for (const std::optional<PeerInfo>& each : round->peers)
      directory.peers.push_back(each.value_or(PeerInfo()));
    conclude(platform_.pack(std::move(directory)));
  }
  std::byte never{};
  static_cast<void>(
      co_await when_any(round->concluded(), attempt(socket.read(mutable_bytes_of(never)))));
  if (round->answer.empty()) conclude(loss_of(rank, "died before the job had begun"));
  co_await socket.write_record(round->answer);
}

Task<> RendezvousServer::keep_time(std::shared_ptr<Round> round) {
  Deadline deadline(timeout_, [this] {
    return fmt::format("after {}, the job still waits for {} to join", to_text(Limits::kWarnAfter),
                       name_ranks(absent()));
  });
  while (round->answer.empty() && !deadline.has_passed()) co_await deadline.wait(round->done, "");
  if (!round->answer.empty()) co_return;
  conclude(Error(
      Code::timeout,
      fmt::format("{} did not join the job within {}", name_ranks(absent()), to_text(timeout_)),
      absent(), "join"));
}

Task<> RendezvousServer::adjourned() {
  while (unanswered_ > 0) co_await answered_.wait("the other ranks to read the job's directory");
}

/// A byte on the connection asks a rank what it waits for, and a record is its answer.
Task<> RendezvousServer::stay(Socket& socket, int rank) {
  constexpr std::size_t kLongestReport = std::size_t{1} << 20U;
  sockets_[rank] = &socket;
  try {
    for (;;) {
      const std::vector<std::byte> record = co_await socket.read_record(kLongestReport);
      waits_[rank] = from_bytes<std::string>(record);
      answered_.wake_all();
    }
  } catch (...) {
    if (sockets_[rank] == &socket) sockets_[rank] = nullptr;
    answered_.wake_all();
    throw;
  }
}

Task<> RendezvousServer::all_reported() {
  for (int rank = 0; rank < size_; ++rank) {
    while (sockets_[rank] != nullptr && waits_[rank].empty()) co_await answered_.wait("");
  }
}

Task<std::string> RendezvousServer::ask_waits(Duration limit) {
  std::ranges::fill(waits_, "");
  for (Socket* socket : sockets_) {
    if (socket != nullptr) socket->write_some(bytes_of('?'));
  }
  static_cast<void>(co_await attempt(timeout(limit, all_reported())));
  std::string text;
  for (int rank = 0; rank < size_; ++rank) {
    const auto say = [&](const std::string& what) {
      text += fmt::format("  rank {}  {}\n", rank, what);
    };
    if (!waits_[rank].empty()) {
      text += waits_[rank];
    } else if (endings_.contains(rank)) {
      say(endings_[rank]);
    } else if (sockets_[rank] != nullptr) {
      const std::string& cause = blockages[rank];
      say("does not answer: " + (cause.empty() ? "it is computing, blocked or stopped" : cause));
    } else if (round_->peers[rank]) {
      say(fmt::format("waits for {} to join the job", name_ranks(absent())));
    } else {
      say("is outside rondo: it has not joined the job, or has left it");
    }
  }
  co_return text;
}

}  // namespace rondo::detail
