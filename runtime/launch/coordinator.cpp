#include <rondo/runtime/actor.hpp>
#include <rondo/runtime/detail/driver.hpp>
#include <rondo/runtime/detail/log.hpp>
#include <rondo/runtime/launch/coordinator.hpp>
#include <rondo/runtime/launch/environment.hpp>
#include <rondo/runtime/launch/machine.hpp>
#include <rondo/runtime/launch/membership.hpp>

#include <asio/io_context.hpp>

namespace rondo::detail {

/// The meeting needs a loop to run on, so the launcher hosts a job of one rank for it.
struct Coordinator::State {
  using Order = std::function<void(Meeting&)>;

  Task<> serve(Key key, int size, Duration timeout) {
    Engine& engine = Loop::current().engine();
    Meeting meeting(std::move(listener), key, size, timeout, Meeting::Life::lasting,
                    engine.reporter());
    Crew askers(engine.reporter());
    questions = &askers;
    try {
      while (!closed) {
        for (const Order& order : std::exchange(orders, {})) order(meeting);
        if (!closed && orders.empty()) co_await ordered.wait("");
      }
    } catch (const Error& error) {
      if (error.code() != Code::cancelled) engine.fail(std::current_exception());
    }
    co_await askers.dismiss();
    co_await meeting.close();
  }

  void order(Order next) {
    orders.push_back(std::move(next));
    inbox->post([this] { ordered.wake_all(); });
  }

  std::shared_ptr<Inbox> inbox;
  Socket listener;
  std::string address;
  std::vector<Order> orders;
  WaitQueue ordered;
  Crew* questions = nullptr;
  bool closed = false;
};

Coordinator::Coordinator(asio::io_context& io, int size, const std::string& secret,
                         const std::string& rendezvous)
    : state_(std::make_shared<State>()) {
  const auto driver =
      std::make_shared<Driver>(io.get_executor(), Settings(), Driver::Manners::guest);
  make_room_for_links(size);
  const Endpoint place =
      rendezvous.empty() ? Endpoint{"127.0.0.1"} : listening_endpoint(parse_endpoint(rendezvous));
  state_->inbox = driver->inbox();
  state_->listener = Socket::listen(*driver, place);
  state_->address = rendezvous.empty() ? to_text(state_->listener.local_endpoint()) : rendezvous;
  const Key key = meeting_key(secret, "");
  const Duration timeout = env_seconds("RONDO_TIMEOUT").value_or(Limits().timeout);
  driver->start(
      [state = state_, key, size, timeout](Rank&) { return state->serve(key, size, timeout); },
      [](const std::exception_ptr& failure) {
        if (failure) log(Level::error, [&] { return std::string(to_error(failure).what()); });
      });
}

Coordinator::~Coordinator() = default;

std::string Coordinator::address() const { return state_->address; }

void Coordinator::rank_ended(int rank, std::string how) {
  state_->order([rank, how = std::move(how)](Meeting& meeting) { meeting.rank_ended(rank, how); });
}

void Coordinator::ask_waits(Duration patience, std::function<void(std::string)> done) {
  state_->order([state = state_.get(), patience, done = std::move(done)](Meeting& meeting) {
    state->questions->spawn(pass_on(meeting.ask_waits(patience), done));
  });
}

void Coordinator::close() {
  state_->order([state = state_.get()](Meeting&) { state->closed = true; });
}

}  // namespace rondo::detail
