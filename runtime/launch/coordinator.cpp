#include <rondo/runtime/actor.hpp>
#include <rondo/runtime/detail/asio_executor.hpp>
#include <rondo/runtime/detail/driver.hpp>
#include <rondo/runtime/launch/coordinator.hpp>
#include <rondo/runtime/launch/machine.hpp>
#include <rondo/runtime/launch/membership.hpp>
#include <rondo/runtime/launch/node_lines.hpp>

namespace rondo::detail {

/// The meeting needs a loop to run on, so the launcher hosts a job of one rank for it.
struct Coordinator::State {
  using Order = std::function<void()>;

  Task<> serve(Reactor& reactor) {
    Engine& engine = Loop::current().engine();
    Crew crew(engine.reporter());
    errands = &crew;
    crew.spawn(begin(reactor, engine));
    try {
      while (!closed) {
        for (const Order& order : std::exchange(orders, {})) order();
        if (!closed && orders.empty()) co_await ordered.wait("");
      }
    } catch (const Error& error) {
      if (error.code() != Code::cancelled) engine.fail(std::current_exception());
    }
    closed = true;
    co_await crew.dismiss();
    if (lines) co_await lines->close();
    if (meeting) co_await meeting->close();
    lines.reset();
    meeting.reset();
  }

  Task<> begin(Reactor& reactor, Engine& engine) {
    Endpoint place{"127.0.0.1"};
    if (nodes.size > 1) {
      place = parse_endpoint(nodes.rendezvous);
      check_exposure(place.host, nodes.secret, nodes.insecure);
      const auto hear = [this](const RankEnding& ending) {
        later([this, ending] { events.elsewhere(ending); });
      };
      lines.emplace(reactor, nodes, ranks_here, hear, engine.reporter());
    }
    NodeShare share{.size = ranks_here};
    if (nodes.rank == 0) {
      const Endpoint any_port{listening_endpoint(place).host};
      Socket listener = Socket::listen(reactor, any_port);
      share.port = listener.local_endpoint().port;
      if (lines) share = co_await lines->gather(share.port);
      make_room_for_links(share.size);
      meeting.emplace(std::move(listener), meeting_key(secret(), ""), share.size,
                      nodes.limits.timeout, Meeting::Life::lasting, engine.reporter());
    } else if (lines) {
      share = co_await lines->enlist();
    }
    place.port = share.port;
    own = {share.first_rank, share.size, to_text(place), secret()};
    later([this] { events.ready(own); });
  }

  const std::string& secret() const { return lines ? lines->secret() : nodes.secret; }

  /// Events run outside the loop, where the launcher may fork, and may throw.
  void later(std::function<void()> event) const { asio::post(*io, std::move(event)); }

  void order(Order next) {
    if (closed) return;
    orders.push_back(std::move(next));
    inbox->post([this] { ordered.wake_all(); });
  }

  asio::io_context* io = nullptr;
  Events events;
  Settings nodes;  // With this node's number for the rank, and their count for the size.
  int ranks_here = 0;
  JobPlace own;
  std::shared_ptr<Inbox> inbox;
  std::optional<Meeting> meeting;
  std::optional<NodeLines> lines;
  std::vector<Order> orders;
  WaitQueue ordered;
  Crew* errands = nullptr;
  bool closed = false;
};

Coordinator::Coordinator(asio::io_context& io, const Job& job, Events events)
    : state_(std::make_shared<State>()) {
  const auto driver = std::make_shared<Driver>(std::make_unique<AsioExecutor<>>(io.get_executor()),
                                               Settings(), Driver::Manners::guest);
  Settings& nodes = state_->nodes;
  nodes = settings_from_environment();
  nodes.rank = job.node_rank;
  nodes.size = job.node_count;
  nodes.rendezvous = job.rendezvous;
  if (nodes.secret.empty() && nodes.size == 1) nodes.secret = random_token();
  state_->io = &io;
  state_->events = std::move(events);
  state_->ranks_here = job.ranks;
  state_->inbox = driver->inbox();
  driver->engine().is_open_to_host = true;
  driver->start([state = state_, reactor = driver.get()](Rank&) { return state->serve(*reactor); },
                [state = state_](const std::exception_ptr& failure) {
                  state->events.closed(failure ? to_error(failure).what() : "");
                });
}

Coordinator::~Coordinator() = default;

void Coordinator::rank_ended(int rank, std::string how) {
  state_->order([state = state_.get(), rank, how = std::move(how)] {
    if (state->meeting) state->meeting->rank_ended(rank, how);
  });
}

void Coordinator::tell_nodes(RankEnding ending) {
  state_->order([state = state_.get(), ending] {
    if (state->lines) state->lines->tell(ending);
  });
}

void Coordinator::ask_waits(Duration patience, std::function<void(std::string)> done) {
  state_->order([state = state_.get(), patience, done = std::move(done)] {
    if (state->meeting) {
      return state->errands->spawn(pass_on(state->meeting->ask_waits(patience), done));
    }
    done(state->own.size == 0 ? "  this launcher waits for those of the other nodes\n"
                              : "  only the launcher of node 0 can ask the ranks\n");
  });
}

void Coordinator::close() {
  state_->order([state = state_.get()] { state->closed = true; });
}

}  // namespace rondo::detail
