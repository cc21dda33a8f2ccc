#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/join/applicant.hpp>
#include <rondo/runtime/join/rendezvous_server.hpp>
#include <rondo/runtime/net/addresses.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/task/deadline.hpp>

#include <fmt/core.h>

namespace rondo::detail {

using namespace std::chrono_literals;

Key applicant_key(std::string_view secret) { return derive_key(secret, "newcomer"); }

Applicant::Applicant(Engine& engine, Platform& platform, const Settings& settings,
                     Introduce introduce)
    : platform_(platform),
      settings_(settings),
      introduce_(std::move(introduce)),
      tasks_(engine.reporter()) {}

Task<bool> Applicant::try_once(Duration patience) {
  co_await apply_everywhere();
  for (Deadline deadline(patience); !is_heard_ && !applying_.empty() && !deadline.has_passed();) {
    co_await deadline.wait(changed_, "");
  }
  co_return is_heard_;
}

Task<> Applicant::be_heard() {
  return persist([this] { return is_heard_; });
}

Task<Welcome> Applicant::be_admitted() {
  const Task<> waiting = persist([this] { return welcome_.has_value(); });
  co_await waiting;
  co_return std::move(welcome_).value_or(Welcome());
}

Task<> Applicant::persist(std::function<bool()> is_enough) {
  const Duration limit = settings_.limits.timeout;
  const auto what = [this] { return "the job to let it in: " + complaint(); };
  Deadline deadline(limit, [this] { return "this rank has not been let in: " + complaint(); });
  TimerFor pause([this] { changed_.wake_all(); });
  for (Duration length = 10ms; !is_enough();) {
    if (refusal_) throw Error(*refusal_);
    if (deadline.has_passed()) throw timed_out(limit, what(), {}, "join");
    if (pause.armed()) {
      co_await deadline.wait(changed_, what);
      continue;
    }
    judge_round();
    co_await apply_everywhere();
    pause.arm_in(length = std::min<Duration>(2 * length, 200ms));
  }
}

void Applicant::judge_round() {
  constexpr int kMostFruitless = 4;
  fruitless_rounds_ = applying_.empty() ? fruitless_rounds_ + 1 : 0;
  const Duration now = Loop::current().now();
  if (fruitless_rounds_ <= 1) fruitless_since_ = now;
  if (fruitless_rounds_ < kMostFruitless) return;
  if (is_heard_) {
    throw Error(Code::rank_lost,
                "the job has ended before it could let this rank in: " + complaint(), {}, "join");
  }
  const bool has_no_job =
      settings_.rendezvous.empty() && now - fruitless_since_ >= settings_.host_timeout;
  if (!is_turned_away_ && !has_no_job) return;
  throw Error(
      is_turned_away_ ? Code::invalid_argument : Code::timeout,
      (is_turned_away_ ? "cannot join the job: " : "there is no job to join, or it has ended: ") +
          complaint(),
      {}, "join");
}

std::string Applicant::complaint() const {
  if (is_heard_ && !applying_.empty()) {
    return "its members have yet to take their next step of an Elastic, or to call admit";
  }
  std::string text;
  for (const std::string& address : applying_) text += fmt::format("; {} does not answer", address);
  for (const auto& [address, why] : obstacles_) {
    if (!applying_.contains(address)) text += fmt::format("; {}: {}", address, why);
  }
  return text.empty() ? "no member is known" : text.substr(2);
}

Task<> Applicant::apply_everywhere() {
  constexpr std::size_t kMostAtOnce = 32;
  std::vector<Endpoint> endpoints = told_;
  for (const Endpoint& given : settings_.join) {
    std::vector<std::string> hosts{given.host == "localhost" ? "127.0.0.1" : given.host};
    if (!is_numeric(hosts[0])) hosts = co_await offload([&] { return resolve(given.host); });
    if (hosts.empty()) obstacles_[to_text(given)] = "that name does not resolve";
    for (std::string& host : hosts) endpoints.push_back({std::move(host), given.port});
  }
  for (const Endpoint& endpoint : endpoints) {
    if (applying_.size() < kMostAtOnce && applying_.insert(to_text(endpoint)).second) {
      tasks_.spawn_for(nullptr, apply_at(endpoint), "applying to join");
    }
  }
}

Task<> Applicant::apply_at(Endpoint endpoint) {
  const Result<std::string> obstacle = co_await attempt(converse(endpoint));
  if (!obstacle && obstacle.error().code() != Code::rank_lost) refusal_ = obstacle.error();
  obstacles_[to_text(endpoint)] = obstacle ? *obstacle : "it has closed the connection";
  applying_.erase(to_text(endpoint));
  changed_.wake_all();
}

Task<std::string> Applicant::converse(const Endpoint& endpoint) {
  std::error_code error;
  Socket socket = co_await platform_.connect(endpoint, settings_.host_timeout, error);
  if (!socket) co_return error.message();
  const Key key = applicant_key(settings_.secret);
  const Visit visit{Purpose::apply, kAnyRank, kAnyRank,
                    settings_.encrypt && !is_loopback(endpoint.host)};
  const Verdict verdict = co_await authenticate(socket, key, visit);
  if (verdict != Verdict::welcome) {
    is_turned_away_ = true;
    co_return to_text(verdict);
  }
  co_await socket.write_record(to_bytes(introduce_(socket)));
  for (;;) {
    const std::vector<std::byte> record = co_await socket.read_record(kLongestRecord);
    auto answer = from_bytes<AnswerToApplicant>(record);
    if (const auto* refusal = std::get_if<Error>(&answer)) throw Error(*refusal);
    is_heard_ = true;
    if (auto* welcome = std::get_if<Welcome>(&answer)) {
      if (!welcome_) welcome_ = std::move(*welcome);
      co_return "";
    }
    told_ = std::get<0>(std::move(answer));
    changed_.wake_all();
  }
}

}  // namespace rondo::detail
