#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/detail/log.hpp>
#include <rondo/runtime/launch/machine.hpp>
#include <rondo/runtime/launch/membership.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

Task<Socket> call_address(Reactor& reactor, const Settings& settings, const Endpoint& endpoint,
                          CallOutcome& outcome) {
  std::string& obstacle = outcome.obstacle;
  constexpr Duration kAnswerTime = 10s;
  const Duration patience = std::min(kAnswerTime, settings.limits.timeout);
  std::error_code error;
  Socket socket = co_await Socket::connect(reactor, endpoint, patience, error);
  if (!socket) {
    obstacle = error.message();
    co_return socket;
  }
  if (needs_local_secret(endpoint.host, outcome.secret)) {
    obstacle = "what listens there does not hand out its secret";
    const auto fetched = co_await attempt(timeout(patience, LocalSecret::fetch(reactor, endpoint)));
    if (fetched ? *fetched == "" : fetched.error().code() == Code::timeout) co_return Socket();
    outcome.secret = fetched->value_or("");
  }
  const Key key = meeting_key(outcome.secret, settings.job);
  const Visit visit{Purpose::join, settings.rank, kMeetingDoor};
  Result<Verdict> verdict = co_await attempt(timeout(patience, knock(socket, key, visit)));
  // Without a secret, nothing shows that it is not another user's.
  const bool is_trusted = !outcome.secret.empty() || settings.insecure;
  if (verdict && verdict.value() == Verdict::welcome && is_trusted) {
    socket.keep_alive(settings.host_timeout);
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

Task<Socket> call_meeting(Reactor& reactor, const Settings& settings, const Endpoint& place,
                          const std::string& secret, CallOutcome& outcome) {
  std::vector<std::string> hosts{place.host == "localhost" ? "127.0.0.1" : place.host};
  if (!is_numeric(hosts[0])) hosts = co_await offload([&] { return resolve(place.host); });
  outcome.obstacle = "that name does not resolve";
  for (const std::string& host : hosts) {
    const Endpoint endpoint{host, place.port};
    outcome.secret = secret;
    Socket socket = co_await call_address(reactor, settings, endpoint, outcome);
    if (socket) co_return socket;
  }
  co_return Socket();
}

Task<Socket> keep_calling(Duration limit, std::function<Task<Socket>()> call,
                          std::function<std::string()> complaint) {
  const Loop& loop = Loop::current();
  const Duration began = loop.now();
  bool warned = false;
  for (Duration pause = 1ms;; pause = std::min<Duration>(pause * 3 / 2, 250ms)) {
    Socket socket = co_await call();
    if (socket) co_return socket;
    const Duration waited = loop.now() - began;
    if (waited >= limit) {
      throw Error(Code::timeout, fmt::format("after {}, {}", to_text(waited), complaint()), {0},
                  "join");
    }
    if (waited >= Limits::kWarnAfter && !std::exchange(warned, true))
      log(Level::warning, complaint);
    co_await pause_for(pause, [&] { return "the job to begin, but " + complaint(); });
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

Membership::Membership(Engine& engine, Reactor& reactor, Settings settings)
    : engine_(engine),
      reactor_(reactor),
      settings_(std::move(settings)),
      crew_(engine.reporter()) {}

Task<> Membership::join() {
  if (settings_.alone()) {
    start_tracing({random_token(),
                   Duration(std::chrono::system_clock::now().time_since_epoch()).count(),
                   {}});
    co_return;
  }
  make_room_for_links(settings_.size);
  if (settings_.store) {
    store_keys_.emplace(settings_);
  } else {
    place_ = parse_endpoint(settings_.rendezvous);
    if (settings_.one_machine) place_->host = "127.0.0.1";
    check_exposure(place_->host, settings_.secret, settings_.insecure);
  }
  if (settings_.rank == 0) co_await hold_meeting();
  co_await find_meeting();
  const std::string secret = store_keys_ ? store_keys_->job_secret() : call_.secret;

  Listeners listeners;
  Result<Directory> directory = co_await attempt(trade_cards(listeners, secret));
  if (meeting_) co_await meeting_->adjourned();
  co_await close_meeting();
  oversubscribed_ = is_oversubscribed(directory.value().cards, settings_.rank);
  seat_ = seat_of(directory.value().cards, settings_.rank);
  log(Level::debug, [this] {
    return std::string(oversubscribed_
                           ? "shares its cores with other ranks, so yields them as it waits"
                           : "has a core to itself, so may poll as it waits");
  });
  start_tracing(directory.value());
  const Key key = derive_key(secret, directory.value().token);
  mesh_.emplace(engine_, reactor_, std::move(directory.value()), std::move(listeners), key,
                settings_.host_timeout);
  crew_.spawn_for(nullptr, answer_questions(), "the line to the launcher");
}

Task<> Membership::leave() {
  co_await crew_.dismiss();
  co_await close_meeting();
  if (mesh_) co_await mesh_->close();
  mesh_.reset();
  line_ = Socket();
}

Task<> Membership::close_meeting() {
  if (meeting_) co_await meeting_->close();
  meeting_.reset();
  if (local_secret_) co_await local_secret_->close();
  local_secret_.reset();
}

Task<> Membership::hold_meeting() {
  Socket listener;
  std::string secret = settings_.secret;
  Meeting::Vet vet;
  if (store_keys_) {
    const Endpoint any_port{advertised_host()};
    listener = Socket::listen(reactor_, any_port);
    place_ = listener.local_endpoint();
    co_await store_keys_->publish_meeting(*place_);
    secret = store_keys_->door_secret();
    vet = [this](Guest& guest) { return store_keys_->admit(guest); };
  } else {
    try {
      const Endpoint place = listening_endpoint(*place_);
      if (needs_local_secret(place.host, secret)) {
        secret = local_secret_.emplace(reactor_, place, engine_.reporter()).text();
      }
      listener = Socket::listen(reactor_, place);
    } catch (const Error& error) {
      // The launcher's meeting may be there already. If it is anything else, this is what to say.
      call_.obstacle = error.what();
    }
    if (!listener) co_return co_await close_meeting();
  }
  meeting_.emplace(std::move(listener), meeting_key(secret, settings_.job), settings_.size,
                   settings_.limits.timeout, Meeting::Life::one_round, engine_.reporter(), vet);
}

Task<> Membership::find_meeting() {
  const auto complaint = [&] {
    return fmt::format("cannot reach rank 0's rendezvous{}: {}",
                       place_ ? " at " + to_text(*place_) : "", call_.obstacle);
  };
  if (!call_.obstacle.empty()) {
    const std::string listen_error = call_.obstacle;
    line_ = co_await try_meeting();
    if (!line_) throw Error(Code::system, listen_error);
    co_return;
  }
  const auto call = [this] { return try_meeting(); };
  line_ = co_await keep_calling(settings_.limits.timeout, std::cref(call), std::cref(complaint));
}

Task<Socket> Membership::try_meeting() {
  if (store_keys_ && settings_.rank != 0) {
    // Read anew each time, as it may still be the notice of an earlier job.
    place_ = co_await store_keys_->find_meeting();
    call_.obstacle = "rank 0 has not put its address in the store";
    if (!place_) co_return Socket();
  }
  const Endpoint place = place_.value_or(Endpoint());
  const std::string& secret = store_keys_ ? store_keys_->door_secret() : settings_.secret;
  Socket socket = co_await call_meeting(reactor_, settings_, place, secret, call_);
  if (!socket || !store_keys_) co_return socket;
  call_.obstacle = "rank 0 does not find this rank's key in the store";
  const bool admitted = co_await store_keys_->introduce(socket);
  if (!admitted) co_return Socket();
  co_return socket;
}

std::string Membership::advertised_host() const {
  if (!settings_.interface.empty()) return address_of_interface(settings_.interface);
  if (settings_.one_machine) return "127.0.0.1";
  if (!line_) return outward_address();
  const std::string used = line_.local_endpoint().host;
  return is_loopback(used) && place_ && !is_loopback(place_->host) ? outward_address() : used;
}

Task<Directory> Membership::trade_cards(Listeners& listeners, const std::string& secret) {
  Arrival arrival{settings_.size, describe_machine()};
  Card& card = arrival.card;
  card.label = settings_.node;
  card.transport = settings_.transport;
  card.local = {"@rondo-" + random_token().substr(0, 16)};
  card.tcp = {advertised_host()};
  check_exposure(card.tcp.host, secret, settings_.insecure);
  listeners.local = Socket::listen(reactor_, card.local);
  listeners.tcp = Socket::listen(reactor_, card.tcp);
  card.tcp = listeners.tcp.local_endpoint();

  std::vector<std::byte> record;
  try {
    co_await line_.write_record(to_bytes(arrival));
    co_await line_.wait(Socket::Event::readable, "the other ranks to join the job");
    record = co_await line_.read_record(kLongestRecord);
  } catch (const Error& error) {
    if (error.code() != Code::rank_lost) throw;
    throw loss_of(0, "or the launcher closed the rendezvous before the job had begun");
  }
  auto outcome = from_bytes<Outcome>(record);
  if (const auto* error = std::get_if<Error>(&outcome)) throw Error(*error);
  if (std::ssize(std::get<Directory>(outcome).cards) != settings_.size) {
    throw Error(Code::protocol, "the rendezvous gave a directory of the wrong size");
  }
  co_return std::get<Directory>(std::move(outcome));
}

Task<> Membership::answer_questions() {
  try {
    for (;;) {
      std::byte question{};
      co_await line_.read(mutable_bytes_of(question));
      co_await line_.write_record(to_bytes(engine_.describe_waits()));
    }
  } catch (const Error& error) {
    if (error.code() != Code::rank_lost) throw;
  }
  line_ = Socket();
}

void Membership::start_tracing(const Directory& directory) {
  if (settings_.trace.empty()) return;
  const Duration since =
      std::chrono::system_clock::now().time_since_epoch() - Duration(directory.began_ns);
  engine_.tracer = std::make_unique<Tracer>(engine_.loop, engine_.id, settings_.trace,
                                            stable_hash(directory.token),
                                            engine_.loop.now() - std::max(since, Duration()));
}

}  // namespace rondo::detail
