// usage: rondo_pingpong 8|1024 ROUND_TRIPS, on two ranks
// Prints the mean one-way time, in microseconds, of an ask with that many bytes each way.
#include <rondo/runtime/runtime.hpp>

#include <array>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace {

using rondo::Rank;
using rondo::Task;

template <std::size_t Bytes>
using Ball = std::array<std::uint64_t, Bytes / 8>;

template <std::size_t Bytes>
struct Wall {
  Ball<Bytes> handle(Ball<Bytes> ball) const {
    ++ball.back();
    return ball;
  }
};

template <std::size_t Bytes>
Task<> play(Rank& rank, int round_trips) {
  if (rank.id() != 0) {
    // This lookup ends when rank 0 does.
    static_cast<void>(co_await rondo::attempt(rank.lookup<Wall<Bytes>>(0, "nobody")));
    co_return;
  }
  const auto wall = co_await rank.spawn_on<Wall<Bytes>>(1);
  Ball<Bytes> ball{};
  const rondo::Duration began = rank.now();
  for (int i = 0; i < round_trips; ++i) ball = co_await wall.ask(ball);
  const std::chrono::duration<double, std::micro> took = rank.now() - began;
  if (ball.back() != static_cast<std::uint64_t>(round_trips)) {
    throw std::runtime_error("the result is wrong");
  }
  std::printf("%.4f\n", took.count() / round_trips / 2);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string bytes = argc == 3 ? argv[1] : "";
  return rondo::run([&](Rank& rank) {
    if (bytes == "8") return play<8>(rank, std::stoi(argv[2]));
    if (bytes == "1024") return play<1024>(rank, std::stoi(argv[2]));
    throw std::invalid_argument("usage: rondo_pingpong 8|1024 ROUND_TRIPS");
  });
}
