#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/net/admissions.hpp>

#include <numeric>

namespace rondo::detail {

void Admissions::begin(Welcome common) {
  common_ = std::move(common);
  if (!engine_.is_newcomer()) return;
  for (auto& [rank, info] : std::exchange(common_.newcomers, {})) {
    peers_.add(rank, std::move(info), engine_.loop.now());
  }
  membership_.begin_among(RankSet::of(lineup().members));
  standing_ = Standing::member;
  on_change();
}

void Admissions::open() {
  if (standing_ != Standing::closed) return;
  if (common_.lineup.members.empty()) {
    common_.lineup.members.resize(engine_.size);
    std::iota(common_.lineup.members.begin(), common_.lineup.members.end(), 0);
  }
  standing_ = Standing::member;
  on_change();
}

void Admissions::close(Standing how) {
  if (standing_ != Standing::member) return;
  standing_ = how;
  changed_.wake_all();
  on_change();
}

std::vector<PeerInfo> Admissions::applicants() const {
  std::vector<PeerInfo> waiting;
  for (const Application& application : applications_) {
    if (waiting.size() < kMostAtOnce) waiting.push_back(application.info);
  }
  return waiting;
}

void Admissions::learn(int first, const std::vector<PeerInfo>& newcomers) {
  for (int rank = first; rank - first < std::ssize(newcomers); ++rank) {
    if (rank < engine_.numbered) continue;
    peers_.add(rank, newcomers[rank - first], engine_.loop.now());
    engine_.numbered = rank + 1;
  }
}

void Admissions::line_up(Lineup lineup) {
  common_.lineup = std::move(lineup);
  common_.numbered = engine_.numbered;
  if (standing_ == Standing::closed && engine_.numbered == engine_.size) return;
  standing_ = std::max(standing_, Standing::member);
  std::vector<Application*> admitted;
  for (Application& application : applications_) {
    if (member_with(application.info) >= 0) admitted.push_back(&application);
  }
  for (Application* application : admitted) application->unlink();
  changed_.wake_all();
  membership_.retire_all_but(RankSet::of(common_.lineup.members));
  on_change();
}

std::vector<Endpoint> Admissions::addresses() const {
  constexpr std::size_t kMostAddresses = 8;
  std::vector<Endpoint> some{peers_.info(engine_.id).tcp};
  const std::vector<int>& members = lineup().members;
  const std::size_t count = std::min(members.size(), kMostAddresses);
  for (std::size_t i = 0; i < count; ++i) {
    const int member = members[i * members.size() / count];
    if (member != engine_.id && !membership_.ended().contains(member)) {
      some.push_back(peers_.info(member).tcp);
    }
  }
  return some;
}

int Admissions::member_with(const PeerInfo& info) const {
  const auto is_it = [&](int rank) { return peers_.info(rank).local.host == info.local.host; };
  // A process that may have to do either applies while it waits at the rendezvous.
  for (int founder = 0; founder < engine_.size; ++founder) {
    if (is_it(founder)) return founder;
  }
  const auto found = std::ranges::find_if(lineup().members, is_it);
  return found != lineup().members.end() ? *found : -1;
}

Welcome Admissions::welcome(int rank) const {
  Welcome made = common_;
  made.rank = rank;
  for (const int member : lineup().members) {
    if (member >= engine_.size) made.newcomers.emplace(member, peers_.info(member));
  }
  return made;
}

Task<> Admissions::await_answer(const PeerInfo& info) {
  if (member_with(info) >= 0) co_return;
  Application application;
  application.info = info;
  applications_.push_back(application);
  while (application.linked() && standing_ <= Standing::member) co_await changed_.wait("");
}

Task<> Admissions::hear(Connection& connection, Duration host_timeout) {
  constexpr std::size_t kLongestApplication = 1536;
  const Socket& socket = connection.socket;
  connection.socket->keep_alive(host_timeout);
  connection.tell(Verdict::welcome);
  const std::vector<std::byte> record = co_await socket.read_record(kLongestApplication);
  const auto info = from_bytes<PeerInfo>(record);
  if (const int rank = member_with(info); rank >= 0 && rank < engine_.size) co_return;

  AnswerToApplicant answer = addresses();
  try {
    check_fit(peers_.info(0), info, -1);
  } catch (const Error& refusal) {
    answer = refusal;
  }
  co_await socket.write_record(to_bytes(answer));
  if (answer.index() != 0) co_return;

  std::byte never{};
  static_cast<void>(co_await when_any(await_answer(info), socket.read(mutable_bytes_of(never))));
  if (standing_ == Standing::left) co_return;
  if (const int rank = member_with(info); rank >= 0) {
    answer = welcome(rank);
  } else {
    answer = Error(Code::rank_finished, "the job has finished before it could let this rank in");
  }
  co_await socket.write_record(to_bytes(answer));
}

}  // namespace rondo::detail
