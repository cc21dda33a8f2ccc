// usage: rondo_pingpong frame|ask 8|1024 ROUND_TRIPS, on two ranks
// Prints the mean one-way time, in microseconds, with that many bytes each way. A frame is what a
// transport carries. An ask adds encoding, a mailbox, a handler and the asker's task.
#include <rondo/runtime/net/network.hpp>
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

void print_one_way(std::chrono::duration<double, std::micro> took, int round_trips) {
  std::printf("%.4f\n", took.count() / round_trips / 2);
}

/// Sends each frame straight back, with one less to go.
class Racket final : public rondo::detail::ChannelHandler {
 public:
  explicit Racket(rondo::detail::Network& network) : network_(network) {
    network.channels.attach(kChannel, *this);
  }
  ~Racket() override { network_.channels.detach(kChannel); }

  void hit(int peer, rondo::detail::Bytes ball, std::uint64_t to_go) {
    network_.router.post(peer, rondo::detail::FrameHeader::of(Stroke{to_go}, kChannel), ball);
  }
  /// Until the ball has come to rest here, or the other rank has ended.
  Task<> rally() { co_await over_.wait("the ball"); }

 private:
  static constexpr std::uint64_t kChannel = 0xba11;
  struct Stroke {
    static constexpr auto kKind = frame_kind(rondo::detail::Protocol::channels, 0);
    std::uint64_t to_go;
  };

  void on_frame(int peer, const rondo::detail::Frame& frame) override {
    const auto [to_go] = frame.header.as<Stroke>();
    if (to_go == 0) return over_.wake_all();
    hit(peer, frame.payload, to_go - 1);
  }
  void on_lost(int /*peer*/, const rondo::Error& /*cause*/) override { over_.wake_all(); }

  rondo::detail::Network& network_;
  rondo::detail::WaitQueue over_;
};

Task<> play_frames(Rank& rank, std::size_t bytes, int round_trips) {
  rondo::detail::Network& network = rondo::detail::Network::current();
  Racket racket(network);
  if (rank.id() != 0) co_return co_await racket.rally();
  const std::vector<std::byte> ball(bytes);
  racket.hit(1, ball, 1);  // Opens the link.
  co_await racket.rally();
  const rondo::Duration began = rank.now();
  racket.hit(1, ball, 2 * static_cast<std::uint64_t>(round_trips) - 1);
  co_await racket.rally();
  if (const rondo::Error* loss = network.lost(1)) throw rondo::Error(*loss);
  print_one_way(rank.now() - began, round_trips);
}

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
  const rondo::Duration took = rank.now() - began;
  if (ball.back() != static_cast<std::uint64_t>(round_trips)) {
    throw std::runtime_error("the result is wrong");
  }
  print_one_way(took, round_trips);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string level = argc == 4 ? argv[1] : "";
  const std::string bytes = argc == 4 ? argv[2] : "";
  return rondo::run([&](Rank& rank) {
    if (level == "frame") return play_frames(rank, std::stoul(bytes), std::stoi(argv[3]));
    if (level == "ask" && bytes == "8") return play<8>(rank, std::stoi(argv[3]));
    if (level == "ask" && bytes == "1024") return play<1024>(rank, std::stoi(argv[3]));
    throw std::invalid_argument("usage: rondo_pingpong frame|ask 8|1024 ROUND_TRIPS");
  });
}
