#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/join/joiner.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/task/deadline.hpp>
#include <rondo/runtime/task/wait_monitor.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

Task<Socket> call_address(Platform& platform, const Settings& settings, const Endpoint& endpoint,
                          CallOutcome& outcome) {
  std::string& obstacle = outcome.obstacle;
  constexpr Duration kAnswerTime = 10s;
  const Duration limit = std::min(kAnswerTime, settings.limits.timeout);
  std::error_code error;
  Socket socket = co_await platform.connect(endpoint, limit, error);
  if (!socket) {
    obstacle = error.message();
    co_return socket;
  }
  if (needs_local_secret(endpoint.host, outcome.secret)) {
    obstacle = "what listens there does not hand out its secret";
    const auto fetched = co_await attempt(timeout(limit, LocalSecret::fetch(platform, endpoint)));
    if (fetched ? *fetched == "" : fetched.error().code() == Code::timeout) co_return Socket();
    outcome.secret = fetched->value_or("");
  }
  const Key key = rendezvous_key(outcome.secret, settings.job);
  const Visit visit{Purpose::join, settings.rank, kRendezvous,
                    settings.encrypt && !is_loopback(endpoint.host)};
  Result<Verdict> verdict = co_await attempt(timeout(limit, authenticate(socket, key, visit)));
  // Without a secret, nothing shows that it is not another user's.
  const bool is_trusted = !outcome.secret.empty() || settings.insecure;
  if (verdict && verdict.value() == Verdict::welcome && is_trusted) {
    socket->keep_alive(settings.host_timeout);
    co_return socket;
  }
  obstacle = "what listens there does not answer as rondo does";
  if (!verdict || verdict.value() == Verdict::not_rondo) co_return Socket();
  obstacle = "the job that meets there has already begun";
  if (verdict.value() == Verdict::not_now) co_return Socket();
  obstacle = verdict.value() == Verdict::other_version
                 ? "it runs a version of rondo with another protocol"
                 : "it belongs to another job, or RONDO_SECRET differs";
  if (settings.store && verdict.value() == Verdict::other_job) co_return Socket();
  throw Error(Code::invalid_argument, fmt::format("the rendezvous at {} turned this rank away: {}",
                                                  to_text(endpoint), obstacle));
}

}  // namespace

Task<Socket> call_rendezvous(Platform& platform, const Settings& settings, const Endpoint& place,
                             const std::string& secret, CallOutcome& outcome) {
  std::vector<std::string> hosts{place.host == "localhost" ? "127.0.0.1" : place.host};
  if (!is_numeric(hosts[0])) hosts = co_await offload([&] { return resolve(place.host); });
  outcome.obstacle = "that name does not resolve";
  for (const std::string& host : hosts) {
    const Endpoint endpoint{host, place.port};
    outcome.secret = secret;
    Socket socket = co_await call_address(platform, settings, endpoint, outcome);
    if (socket) co_return socket;
  }
  co_return Socket();
}

Task<Socket> keep_calling(Duration limit, std::function<Task<Socket>()> call,
                          std::function<std::string()> complaint, std::vector<int> holder) {
  for (Deadline deadline(limit, complaint);;) {
    Socket socket = co_await call();
    if (socket) co_return socket;
    if (deadline.has_passed()) {
      throw Error(Code::timeout, fmt::format("after {}, {}", to_text(limit), complaint()), holder,
                  "join");
    }
    co_await deadline.back_off(1ms, 100ms, [&] { return "the job to begin, but " + complaint(); });
  }
}

void check_exposure(const std::string& host, const std::string& secret, bool insecure) {
  if (is_loopback(host) || !secret.empty() || insecure) return;
  throw Error(
      Code::invalid_argument,
      "this job listens beyond loopback and has no secret, so anyone on the network could "
      "join it; give every rank the same RONDO_SECRET (`openssl rand -hex 32` makes one), or "
      "set RONDO_INSECURE=1 on a network that you trust");
}

bool needs_local_secret(const std::string& host, const std::string& secret) {
  return secret.empty() && is_loopback(host);
}

Endpoint listening_endpoint(const Endpoint& rendezvous) {
  if (rendezvous.host == "localhost") return {"127.0.0.1", rendezvous.port};
  // A host's own name often resolves to a loopback address there, and to its real one elsewhere.
  return {is_loopback(rendezvous.host) ? rendezvous.host : any_address(), rendezvous.port};
}

Joiner::Joiner(Engine& engine, Platform& platform, const Settings& settings)
    : engine_(engine), platform_(platform), settings_(settings), tasks_(engine.reporter()) {}

Task<JobAccess> Joiner::join() {
  info_ = platform_.prepare(settings_.size);
  secret_ = settings_.secret;
  if (settings_.join.empty()) co_return co_await begin_job();
  applicant_.emplace(engine_, platform_, settings_,
                     [this](const Socket& socket) -> const PeerInfo& { return introduce(socket); });
  std::optional<JobAccess> access;
  if (settings_.rank >= 0) co_await begin_unless_running(access);
  if (!access) access = co_await join_running_job();
  co_await applicant_->close();
  applicant_.reset();
  co_return std::move(*access);
}

/// A job begins only with all of its ranks at the rendezvous, so not while any is still a member.
Task<> Joiner::begin_unless_running(std::optional<JobAccess>& access) {
  const bool is_running = co_await applicant_->try_once(1s);
  if (is_running) co_return;
  static_cast<void>(co_await when_any(keep_beginning(access), applicant_->be_heard()));
  co_await close_rendezvous();
  if (!access) socket_ = Socket();
}

/// Whoever holds the rendezvous may be a restarted rank too, and close it as it is let in.
Task<> Joiner::keep_beginning(std::optional<JobAccess>& access) {
  while (!access) {
    call_ = {};
    Result<JobAccess> begun = co_await attempt(begin_job());
    if (begun || begun.error().code() != Code::rank_lost) access = std::move(begun.value());
  }
}

Task<JobAccess> Joiner::join_running_job() {
  engine_.id = -1;
  Welcome welcome = co_await applicant_->be_admitted();
  JobAccess access = grant(std::move(welcome));
  engine_.id = access.welcome.rank;
  engine_.size = static_cast<int>(access.layout->node_of.size());
  engine_.numbered = access.welcome.numbered;
  co_return access;
}

Task<JobAccess> Joiner::begin_job() {
  if (settings_.store) {
    store_keys_.emplace(settings_);
  } else {
    place_ = parse_endpoint(settings_.rendezvous);
    if (settings_.one_machine) place_->host = "127.0.0.1";
    check_exposure(place_->host, settings_.secret, settings_.insecure);
  }
  if (settings_.holds_rendezvous.value_or(settings_.rank == 0)) co_await hold_rendezvous();
  co_await find_rendezvous();
  if (secret_.empty()) secret_ = store_keys_ ? store_keys_->job_secret() : call_.secret;

  Result<JobAccess> access = co_await attempt(trade_info());
  if (server_) co_await server_->adjourned();
  co_await close_rendezvous();
  if (access) tasks_.spawn_for(nullptr, answer_questions(), "the line to the launcher");
  co_return std::move(access.value());
}

Task<> Joiner::leave() {
  co_await tasks_.dismiss();
  if (applicant_) co_await applicant_->close();
  co_await close_rendezvous();
  for (Socket* socket : {&socket_, &local_listener_, &tcp_listener_}) *socket = Socket();
}

Task<> Joiner::close_rendezvous() {
  if (server_) co_await server_->close();
  server_.reset();
  if (local_secret_) co_await local_secret_->close();
  local_secret_.reset();
}

Task<> Joiner::hold_rendezvous() {
  Socket listener;
  std::string secret = settings_.secret;
  RendezvousServer::Vet vet;
  if (store_keys_) {
    const Endpoint any_port{advertised_host(socket_)};
    listener = platform_.listen(any_port);
    place_ = listener->local_endpoint();
    co_await store_keys_->publish_rendezvous(*place_);
    secret = store_keys_->handshake_secret();
    vet = [this](Connection& connection) { return store_keys_->admit(connection); };
  } else {
    try {
      const Endpoint place = listening_endpoint(*place_);
      if (needs_local_secret(place.host, secret)) {
        secret = local_secret_.emplace(platform_, place, engine_.reporter()).text();
      }
      listener = platform_.listen(place);
    } catch (const Error& error) {
      // The launcher's rendezvous may be there already. If it is anything else, this is what to
      // say.
      call_.obstacle = error.what();
    }
    if (!listener) co_return co_await close_rendezvous();
  }
  server_.emplace(platform_, std::move(listener), rendezvous_key(secret, settings_.job),
                  settings_.size, settings_.limits.timeout, RendezvousServer::Life::one_round,
                  engine_.reporter(), vet);
}

Task<> Joiner::find_rendezvous() {
  const auto complaint = [&] {
    return fmt::format("cannot reach the rendezvous{}: {}", place_ ? " at " + to_text(*place_) : "",
                       call_.obstacle);
  };
  if (!call_.obstacle.empty()) {
    const std::string listen_error = call_.obstacle;
    socket_ = co_await try_rendezvous();
    if (!socket_) throw Error(Code::system, listen_error);
    co_return;
  }
  const auto call = [this] { return try_rendezvous(); };
  socket_ = co_await keep_calling(settings_.limits.timeout, std::cref(call), std::cref(complaint),
                                  holder());
}

Task<Socket> Joiner::try_rendezvous() {
  if (store_keys_ && settings_.rank != 0) {
    // Read anew each time, as it may still be the notice of an earlier job.
    place_ = co_await store_keys_->find_rendezvous();
    call_.obstacle = "rank 0 has not put its address in the store";
    if (!place_) co_return Socket();
  }
  const Endpoint place = place_.value_or(Endpoint());
  const std::string& secret = store_keys_ ? store_keys_->handshake_secret() : settings_.secret;
  Socket socket = co_await call_rendezvous(platform_, settings_, place, secret, call_);
  if (!socket || !store_keys_) co_return socket;
  call_.obstacle = "rank 0 does not find this rank's key in the store";
  const bool admitted = co_await store_keys_->introduce(socket);
  if (!admitted) co_return Socket();
  co_return socket;
}

std::string Joiner::advertised_host(const Socket& socket) const {
  if (!settings_.interface.empty()) return address_of_interface(settings_.interface);
  const bool is_for_other_hosts = settings_.port != 0 || (place_ && !is_loopback(place_->host));
  if (settings_.one_machine && settings_.port == 0) return "127.0.0.1";
  if (!socket) return outward_address();
  const std::string used = socket->local_endpoint().host;
  return is_loopback(used) && is_for_other_hosts ? outward_address() : used;
}

Socket Joiner::listen_for_hosts(Endpoint endpoint) const {
  constexpr int kMostTries = 256;
  const int last = endpoint.port == 0 ? 0 : std::min(endpoint.port + kMostTries, 65'535);
  for (;; ++endpoint.port) {
    try {
      return platform_.listen(endpoint);
    } catch (const Error&) {
      if (endpoint.port == last) throw;
    }
  }
}

const PeerInfo& Joiner::introduce(const Socket& socket) {
  if (tcp_listener_) return info_;
  info_.label = settings_.node;
  info_.transport = settings_.transport;
  info_.encrypts = settings_.encrypt;
  info_.round_trip_ns = socket->round_trip().count();
  const std::string host = advertised_host(socket);
  check_exposure(host, secret_, settings_.insecure);
  local_listener_ = platform_.listen(info_.local);
  tcp_listener_ = listen_for_hosts({host, settings_.port});
  info_.tcp = tcp_listener_->local_endpoint();
  return info_;
}

JobAccess Joiner::grant(Welcome welcome) {
  std::shared_ptr<const JobLayout> layout = platform_.unpack(welcome.directory);
  return {std::move(layout),          std::move(welcome),       applicant_key(secret_),
          std::move(local_listener_), std::move(tcp_listener_), settings_.host_timeout,
          settings_.encrypt};
}

Task<JobAccess> Joiner::trade_info() {
  const Arrival arrival{settings_.size, introduce(socket_)};

  std::vector<std::byte> record;
  try {
    co_await socket_.write_record(to_bytes(arrival));
    co_await socket_->wait(Socket::Event::readable, "the other ranks to join the job");
    record = co_await socket_.read_record(kLongestRecord);
  } catch (const Error& error) {
    if (error.code() != Code::rank_lost) throw;
    if (holder().empty())
      throw Error(Code::rank_lost, "the rendezvous closed before the job had begun");
    throw loss_of(0, "or the launcher closed the rendezvous before the job had begun");
  }
  auto outcome = from_bytes<RendezvousAnswer>(record);
  if (const auto* error = std::get_if<Error>(&outcome)) throw Error(*error);
  JobAccess access = grant({.directory = std::get<0>(std::move(outcome))});
  if (std::ssize(access.layout->node_of) != settings_.size) {
    throw Error(Code::protocol, "the rendezvous gave a directory of the wrong size");
  }
  // So ranks can be linked only if they were told the same of each other.
  const std::string secret = store_keys_ ? store_keys_->job_secret() : call_.secret;
  access.welcome.key = sign(derive_key(secret, access.layout->directory.token), 'd', record);
  co_return access;
}

Task<> Joiner::answer_questions() {
  try {
    for (;;) {
      std::byte question{};
      co_await socket_.read(mutable_bytes_of(question));
      co_await socket_.write_record(to_bytes(describe_waits(engine_)));
    }
  } catch (const Error& error) {
    if (error.code() != Code::rank_lost) throw;
  }
  socket_ = Socket();
}

}  // namespace rondo::detail
