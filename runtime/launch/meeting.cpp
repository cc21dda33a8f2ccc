#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/detail/limits.hpp>
#include <rondo/runtime/detail/log.hpp>
#include <rondo/runtime/launch/meeting.hpp>
#include <rondo/runtime/transport/farewell.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

Key meeting_key(std::string_view secret, std::string_view job) {
  return derive_key(secret, fmt::format("meeting {}", job));
}

struct Meeting::Round {
  explicit Round(int size) : cards(size), missing(size) {}

  Task<> concluded() {
    while (answer.empty()) co_await done.wait("");
  }

  std::vector<std::optional<Card>> cards;
  int missing;
  std::vector<std::byte> answer;  // An encoded Outcome.
  WaitQueue done;
};

Meeting::Meeting(Socket listener, const Key& key, int size, Duration timeout, Life life,
                 Crew::Report report, Vet vet)
    : size_(size),
      timeout_(timeout),
      life_(life),
      vet_(std::move(vet)),
      round_(std::make_shared<Round>(size)),
      endings_(size),
      lines_(size),
      waits_(size),
      crew_(std::move(report)),
      door_(std::move(listener), key, kMeetingDoor, crew_,
            [this](Guest& guest) { return admit(guest); }) {}

std::vector<int> Meeting::absent() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < size_; ++rank) {
    if (!round_->cards[rank]) ranks.push_back(rank);
  }
  return ranks;
}

void Meeting::conclude(const Outcome& outcome) {
  if (!round_->answer.empty()) return;
  round_->answer = to_bytes(outcome);
  round_->done.wake_all();
  if (life_ == Life::lasting) round_ = std::make_shared<Round>(size_);
}

void Meeting::rank_ended(int rank, const std::string& how) {
  endings_[rank] = how;
  if (round_->missing < size_) conclude(loss_of(rank, how + " before the job had begun"));
}

std::optional<Error> Meeting::objection(int rank, const Arrival& arrival) const {
  if (arrival.size != size_ || rank < 0 || rank >= size_) {
    return Error(Code::invalid_argument,
                 fmt::format("this is rank {} of {}, but the job at the rendezvous has {} ranks",
                             rank, arrival.size, size_));
  }
  if (round_->cards[rank]) {
    return Error(Code::invalid_argument,
                 fmt::format("another process has already joined this job as rank {}", rank),
                 {rank});
  }
  for (int other = 0; other < size_; ++other) {
    if (!endings_[other].empty())
      return loss_of(other, endings_[other] + " before the job had begun");
  }
  return std::nullopt;
}

Task<> Meeting::admit(Guest& guest) {
  constexpr std::size_t kLongestArrival = 64 * std::size_t{1024};
  if (guest.visit.purpose != Purpose::join) co_return guest.tell(Verdict::other_job);
  // A quick rank can be back for its next job before this meeting has made way for that one's.
  if (!round_->answer.empty()) co_return guest.tell(Verdict::not_now);
  guest.tell(Verdict::welcome);
  if (vet_) {
    const bool passed = co_await vet_(guest);
    if (!passed) co_return;
  }
  const std::vector<std::byte> record = co_await guest.socket.read_record(kLongestArrival);
  auto arrival = from_bytes<Arrival>(record);
  const int rank = guest.visit.from;
  if (const std::optional<Error> error = objection(rank, arrival)) {
    log(Level::info, [&] { return fmt::format("turned away a rank: {}", error->what()); });
    const Outcome refusal = *error;
    co_await guest.socket.write_record(to_bytes(refusal));
    co_return;
  }
  ++unanswered_;
  const Result<> seated = co_await attempt(take_seat(guest.socket, rank, arrival.card));
  if (--unanswered_ == 0) answered_.wake_all();
  if (seated && life_ == Life::lasting) co_await stay(guest.socket, rank);
}

Task<> Meeting::take_seat(Socket& socket, int rank, const Card& card) {
  const std::shared_ptr<Round> round = round_;
  round->cards[rank] = card;
  if (round->missing-- == size_) crew_.spawn_for(nullptr, keep_time(round), "the rendezvous");
  if (round->missing == 0) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    Directory directory{random_token(), Duration(now).count(), {}};
    for (const std::optional<Card>& each : round->cards)
      directory.cards.push_back(each.value_or(Card()));
    conclude(directory);
  }
  std::byte never{};
  static_cast<void>(
      co_await when_any(round->concluded(), attempt(socket.read(mutable_bytes_of(never)))));
  if (round->answer.empty()) conclude(loss_of(rank, "died before the job had begun"));
  co_await socket.write_record(round->answer);
}

Task<> Meeting::keep_time(std::shared_ptr<Round> round) {
  const Duration first = std::min(timeout_, Limits::kWarnAfter);
  Result<> done = co_await attempt(timeout(first, round->concluded()));
  if (!done && round->answer.empty() && timeout_ > first) {
    log(Level::warning, [&] {
      return fmt::format("after {}, the job still waits for {} to join", to_text(first),
                         name_ranks(absent()));
    });
    done = co_await attempt(
        timeout(timeout_ == forever ? forever : timeout_ - first, round->concluded()));
  }
  if (!round->answer.empty()) co_return;
  conclude(Error(
      Code::timeout,
      fmt::format("{} did not join the job within {}", name_ranks(absent()), to_text(timeout_)),
      absent(), "join"));
}

Task<> Meeting::adjourned() {
  while (unanswered_ > 0) co_await answered_.wait("the other ranks to read the job's directory");
}

/// A byte on the connection asks a rank what it waits for, and a record is its answer.
Task<> Meeting::stay(Socket& socket, int rank) {
  constexpr std::size_t kLongestReport = std::size_t{1} << 20U;
  lines_[rank] = &socket;
  try {
    for (;;) {
      const std::vector<std::byte> record = co_await socket.read_record(kLongestReport);
      waits_[rank] = from_bytes<std::string>(record);
      answered_.wake_all();
    }
  } catch (...) {
    if (lines_[rank] == &socket) lines_[rank] = nullptr;
    answered_.wake_all();
    throw;
  }
}

Task<> Meeting::all_reported() {
  for (int rank = 0; rank < size_; ++rank) {
    while (lines_[rank] != nullptr && waits_[rank].empty()) co_await answered_.wait("");
  }
}

Task<std::string> Meeting::ask_waits(Duration patience) {
  std::ranges::fill(waits_, "");
  for (Socket* line : lines_) {
    if (line != nullptr) line->write_some(bytes_of('?'));
  }
  static_cast<void>(co_await attempt(timeout(patience, all_reported())));
  std::string text;
  for (int rank = 0; rank < size_; ++rank) {
    const auto say = [&](const std::string& what) {
      text += fmt::format("  rank {}  {}\n", rank, what);
    };
    if (!waits_[rank].empty()) {
      text += waits_[rank];
    } else if (!endings_[rank].empty()) {
      say(endings_[rank]);
    } else if (lines_[rank] != nullptr) {
      say("does not answer: it is computing, blocked or stopped");
    } else if (round_->cards[rank]) {
      say(fmt::format("waits for {} to join the job", name_ranks(absent())));
    } else {
      say("is outside rondo: it has not joined the job, or has left it");
    }
  }
  co_return text;
}

}  // namespace rondo::detail
