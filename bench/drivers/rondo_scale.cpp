// Under `rondo run`:
//   rondo_scale late SECONDS    One rank is late for an allreduce. Each prints the most descriptors
//                               that it held at once, up to its exit.
//   rondo_scale tells COUNT     Each rank tells each other one that many messages of 1 KB.
// Alone, in simulation:
//   rondo_scale allreduce RANKS SECONDS    The last rank is that late.
//   rondo_scale shrinks COUNT
//   rondo_scale sends COUNT                All are in flight at once.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/core.h>

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

using namespace std::chrono_literals;
using rondo::Communicator;
using rondo::Rank;
using rondo::Task;

/// A new descriptor gets the lowest free number, so the highest tells how many there have been.
long most_descriptors = 0;
int counted(long descriptor) {
  most_descriptors = std::max(most_descriptors, descriptor + 1);
  return static_cast<int>(descriptor);
}

void expect(bool holds) {
  if (!holds) throw std::runtime_error("a result is wrong");
}

Task<> sum_with_one_late(Rank& rank, std::chrono::seconds delay) {
  const auto world = co_await Communicator::world(rank);
  if (rank.id() == rank.size() - 1) co_await rank.sleep(delay);
  int count = 1;
  co_await world.allreduce(rondo::one(count));
  expect(count == rank.size());
}

using Message = std::array<char, 1000>;

struct Sink {
  void handle(const Message& /*message*/) { ++count; }
  int handle(rondo::Unit /*question*/) const { return count; }
  int count = 0;
};

Task<> tell_all(Rank& rank, int count) {
  const auto own = rank.spawn<Sink>(rondo::ActorOptions{.name = "sink"});
  const auto world = co_await Communicator::world(rank);
  std::vector<rondo::ActorRef<Sink>> sinks;
  for (int distance = 1; distance < rank.size(); ++distance) {
    sinks.push_back(co_await rank.lookup<Sink>((rank.id() + distance) % rank.size(), "sink"));
  }
  for (int round = 0; round < count; ++round) {
    for (const auto& sink : sinks) co_await sink.tell(Message());
  }
  for (const auto& sink : sinks) co_await sink.ask(rondo::Unit());
  co_await world.barrier();
  const int received = co_await own.ask(rondo::Unit());
  expect(received == count * std::ssize(sinks));
  co_await rank.sleep(1s);  // Long enough to be measured.
}

Task<> shrink_often(Rank& rank, int count) {
  auto group = co_await Communicator::world(rank);
  for (int round = 0; round < count; ++round) group = co_await group.shrink();
  co_await group.barrier();
}

Task<> send_at_once(Rank& rank, int count) {
  const auto world = co_await Communicator::world(rank);
  std::vector<float> values(16384);
  std::vector<Task<>> sends;
  if (rank.id() == 0) {
    for (int tag = 0; tag < count; ++tag) sends.push_back(world.send(values, 1, tag));
    co_return co_await when_all(std::move(sends));
  }
  co_await rank.sleep(1s);
  for (int tag = count - 1; tag >= 0; --tag) co_await world.receive(values, 0, tag);
}

}  // namespace

// In place of the C library's. A link is the only thing of which a rank could have many.
extern "C" int socket(int domain, int type, int protocol) noexcept {
  return counted(::syscall(SYS_socket, domain, type, protocol));
}
extern "C" int accept(int fd, sockaddr* addr, socklen_t* addr_len) {
  return accept4(fd, addr, addr_len, 0);
}
extern "C" int accept4(int fd, sockaddr* addr, socklen_t* addr_len, int flags) {
  return counted(::syscall(SYS_accept4, fd, addr, addr_len, flags));
}

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const std::string& mode = words.at(1);
  const int number = std::stoi(words.at(2));
  if (mode == "tells") return rondo::run([&](Rank& rank) { return tell_all(rank, number); });
  if (mode == "late") {
    const int status = rondo::run([&](Rank& rank) { return sum_with_one_late(rank, number * 1s); });
    fmt::print("{}\n", most_descriptors);
    return status;
  }
  if (mode == "allreduce") {
    rondo::SimOptions options{.ranks = number};
    for (int rank = 0; rank < number; ++rank) options.nodes.push_back(rank / 8);
    const auto delay = std::stoi(words.at(3)) * 1s;
    rondo::simulate(options, [&](Rank& rank) { return sum_with_one_late(rank, delay); });
  } else if (mode == "shrinks") {
    rondo::simulate({.ranks = 4}, [&](Rank& rank) { return shrink_often(rank, number); });
  } else if (mode == "sends") {
    rondo::simulate({.ranks = 2}, [&](Rank& rank) { return send_at_once(rank, number); });
  } else {
    throw std::invalid_argument("there is no mode " + mode);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
