#include <rondo/runtime/actor.hpp>
#include <rondo/runtime/host/asio_executor.hpp>
#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/join/joiner.hpp>
#include <rondo/runtime/join/machine.hpp>
#include <rondo/tools/launcher/coordinator.hpp>
#include <rondo/tools/launcher/node_connections.hpp>

namespace rondo::detail {

/// The rendezvous needs a loop to run on, so the launcher hosts a job of one rank for it.
struct Coordinator::State {
  using Order = std::function<void()>;

  Task<> serve(Platform& platform) {
    Engine& engine = Loop::current().engine();
    TaskSet tasks(engine.reporter());
    tasks_of_orders = &tasks;
    tasks.spawn(begin(platform, engine));
    try {
      while (!closed) {
        for (const Order& order : std::exchange(orders, {})) order();
        if (!closed && orders.empty()) co_await ordered.wait("");
      }
    } catch (const Error& error) {
      if (error.code() != Code::cancelled) engine.fail(std::current_exception());
    }
    closed = true;
    co_await tasks.dismiss();
    if (connections) co_await connections->close();
    if (server) co_await server->close();
    connections.reset();
    server.reset();
  }

  Task<> begin(Platform& platform, Engine& engine) {
    Endpoint place{"127.0.0.1"};
    if (nodes.size > 1) {
      place = parse_endpoint(nodes.rendezvous);
      check_exposure(place.host, nodes.secret, nodes.insecure);
      const auto hear = [this](const RankEnding& ending) {
        later([this, ending] { events.elsewhere(ending); });
      };
      connections.emplace(platform, nodes, ranks_here, hear, engine.reporter());
    }
    NodeShare share{.size = ranks_here};
    if (nodes.rank == 0 && !joins) {
      const Endpoint any_port{listening_endpoint(place).host};
      Socket listener = platform.listen(any_port);
      share.port = listener->local_endpoint().port;
      share.store_port = platform.listen(any_port)->local_endpoint().port;
      if (connections) share = co_await connections->gather(share);
      make_room_for_links(share.size);
      server.emplace(platform, std::move(listener), rendezvous_key(secret(), ""), share.size,
                     nodes.limits.timeout, RendezvousServer::Life::lasting, engine.reporter());
    } else if (connections) {
      share = co_await connections->enlist();
    }
    place.port = share.port;
    own = {share.first_rank, share.size, to_text(place), secret(), {place.host, share.store_port}};
    later([this] { events.ready(own); });
  }

  const std::string& secret() const { return connections ? connections->secret() : nodes.secret; }

  /// Events run outside the loop, where the launcher may fork, and may throw.
  void later(std::function<void()> event) const { asio::post(*io, std::move(event)); }

  void order(Order next) {
    if (closed) return;
    orders.push_back(std::move(next));
    call_queue->post([this] { ordered.wake_all(); });
  }

  asio::io_context* io = nullptr;
  Events events;
  Settings nodes;  // With this node's number for the rank, and their count for the size.
  int ranks_here = 0;
  bool joins = false;  // A job that is running, so no rendezvous is needed.
  JobPlace own;
  std::shared_ptr<CallQueue> call_queue;
  std::optional<RendezvousServer> server;
  std::optional<NodeConnections> connections;
  std::vector<Order> orders;
  WaitQueue ordered;
  TaskSet* tasks_of_orders = nullptr;
  bool closed = false;
};

Coordinator::Coordinator(asio::io_context& io, const Job& job, Events events)
    : state_(std::make_shared<State>()) {
  const auto driver = std::make_shared<Driver>(std::make_unique<AsioExecutor<>>(io.get_executor()),
                                               Settings(), Driver::PollPolicy::never);
  Settings& nodes = state_->nodes;
  nodes = settings_from_environment();
  nodes.rank = job.node_rank;
  nodes.size = job.node_count;
  nodes.rendezvous = job.rendezvous;
  if (nodes.secret.empty() && nodes.size == 1) nodes.secret = random_token();
  state_->io = &io;
  state_->events = std::move(events);
  state_->ranks_here = job.ranks;
  state_->joins = !job.join.empty();
  state_->call_queue = driver->call_queue();
  driver->engine().is_open_to_host = true;
  driver->start(
      [state = state_, platform = &driver->platform()](Rank&) { return state->serve(*platform); },
      [state = state_](const std::exception_ptr& failure) {
        state->events.closed(failure ? to_error(failure).what() : "");
      });
}

Coordinator::~Coordinator() = default;

void Coordinator::rank_ended(int rank, std::string how) {
  state_->order([state = state_.get(), rank, how = std::move(how)] {
    if (state->server) state->server->rank_ended(rank, how);
  });
}

void Coordinator::rank_blocked(int rank, std::string cause) {
  state_->order([state = state_.get(), rank, cause = std::move(cause)] {
    if (state->server) state->server->blockages[rank] = cause;
  });
}

void Coordinator::tell_nodes(RankEnding ending) {
  state_->order([state = state_.get(), ending] {
    if (state->connections) state->connections->tell(ending);
  });
}

void Coordinator::ask_waits(Duration patience, std::function<void(std::string)> done) {
  state_->order([state = state_.get(), patience, done = std::move(done)] {
    if (state->server) {
      return state->tasks_of_orders->spawn(pass_on(state->server->ask_waits(patience), done));
    }
    if (state->joins) return done("  newcomers cannot be asked\n");
    done(state->own.size == 0 ? "  this launcher waits for those of the other nodes\n"
                              : "  only the launcher of node 0 can ask the ranks\n");
  });
}

void Coordinator::close() {
  state_->order([state = state_.get()] { state->closed = true; });
}

}  // namespace rondo::detail
