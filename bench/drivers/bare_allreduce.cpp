// bare_allreduce shm|shared|tcp BATCHES BATCH_MS BYTES...
//
// The bare loop: a sum of float32 between two pinned processes that spin, with no runtime, no
// checks and no way to fail. It shows what the hardware allows. Sizes are powers of two.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <system_error>

#include "collective_timing.hpp"

namespace {

using Floats = std::span<float>;

template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

template <class T>
T* map(std::size_t count, int sharing) {
  void* memory =
      ::mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  checked(memory == MAP_FAILED ? -1 : 0);
  return static_cast<T*>(memory);
}

void add_to(Floats sums, const float* __restrict terms) {
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += terms[i];
}

/// Leaves the sums in both.
void add_together(Floats sums, float* __restrict terms) {
  for (std::size_t i = 0; i < sums.size(); ++i) terms[i] = sums[i] += terms[i];
}

/// A count that one process raises and the other waits for, with room for values in its cache line.
struct alignas(128) Counter {
  void set(std::uint64_t to) { value.store(to, std::memory_order_release); }
  void wait_for(std::uint64_t least) const {
    while (value.load(std::memory_order_acquire) < least) {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
  }

  std::atomic<std::uint64_t> value;
  std::array<float, 14> cargo;
};

/// All that one process writes for the other.
struct Outbox {
  static constexpr std::size_t kWhole = 1024;
  static constexpr std::size_t kBlock = 16384;
  static constexpr std::size_t kBlocks = 4;

  std::array<Counter, 2> arrived;  // In turns, so that a fast process overwrites nothing unread.
  Counter filled;
  Counter summed;
  alignas(4096) std::array<std::array<float, kWhole>, 2> whole;
  std::array<std::array<float, kBlock>, kBlocks> blocks;
  double seconds;
};

class Pair {
 public:
  /// Forks, and returns in both processes.
  Pair() : outboxes_(map<Outbox>(2, MAP_SHARED)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* name = reinterpret_cast<sockaddr*>(&address);
    socklen_t length = sizeof address;
    const int listener = checked(::socket(AF_INET, SOCK_STREAM, 0));
    checked(::bind(listener, name, length));
    checked(::listen(listener, 1));
    checked(::getsockname(listener, name, &length));
    socket_ = checked(::socket(AF_INET, SOCK_STREAM, 0));
    checked(::connect(socket_, name, length));
    rank = checked(::fork()) == 0 ? 1 : 0;
    if (rank == 1) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      socket_ = checked(::accept(listener, nullptr, nullptr));
    }
    const int on = 1;
    checked(::setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    pin();
  }

  void barrier() const {
    ++meetings_;
    own().arrived[meetings_ % 2].set(meetings_);
    other().arrived[meetings_ % 2].wait_for(meetings_);
  }
  double slowest(double seconds) const {
    own().seconds = seconds;
    barrier();
    seconds = std::max(seconds, other().seconds);
    barrier();
    return seconds;
  }

  /// For private buffers. Each process sums one half, in blocks that go to it and come back.
  void sum_through_outboxes(Floats values) const {
    if (values.size() <= Outbox::kWhole) return sum_whole(values);
    const std::size_t length = std::min(Outbox::kBlock, values.size() / 2);
    const std::size_t count = values.size() / 2 / length;
    const auto block_of = [&](int owner, std::size_t block) {
      return half(values, owner).subspan(block * length, length);
    };
    const auto place = [&](Outbox& outbox, std::size_t block) {
      return outbox.blocks[(blocks_ + block) % Outbox::kBlocks].data();
    };
    for (std::size_t step = 0; step < count + 2; ++step) {
      if (step < count) {
        std::ranges::copy(block_of(1 - rank, step), place(own(), step));
        own().filled.set(blocks_ + step + 1);
      }
      if (step >= 1 && step <= count) {
        other().filled.wait_for(blocks_ + step);
        add_together(block_of(rank, step - 1), place(other(), step - 1));
        own().summed.set(blocks_ + step);
      }
      if (step >= 2) {
        other().summed.wait_for(blocks_ + step - 1);
        std::copy_n(place(own(), step - 2), length, block_of(1 - rank, step - 2).data());
      }
    }
    blocks_ += count;
  }

  /// For buffers that both processes map.
  void sum_in_place(Floats values, Floats theirs) const {
    if (values.size() <= Outbox::kWhole) return sum_whole(values);
    barrier();
    add_together(half(values, rank), half(theirs, rank).data());
    barrier();
  }

  /// `inbox` is small enough to stay in the cache.
  void sum_over_socket(Floats values, Floats inbox) const {
    if (values.size() <= inbox.size() / 4) {
      swap(values, inbox.first(values.size()));
      return add_to(values, inbox.data());
    }
    inbox = inbox.first(std::min(inbox.size(), values.size() / 2));
    for (std::size_t start = 0; start < values.size() / 2; start += inbox.size()) {
      const Floats kept = half(values, rank).subspan(start, inbox.size());
      const Floats given = half(values, 1 - rank).subspan(start, inbox.size());
      swap(given, inbox);
      add_to(kept, inbox.data());
      swap(kept, given);
    }
  }

  int rank = 0;

 private:
  static Floats half(Floats values, int owner) {
    return values.subspan(owner * values.size() / 2, values.size() / 2);
  }
  Outbox& own() const { return outboxes_[rank]; }
  Outbox& other() const { return outboxes_[1 - rank]; }

  void pin() const {
    cpu_set_t cores;
    checked(::sched_getaffinity(0, sizeof cores, &cores));
    int seen = 0;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &cores) && seen++ != rank) CPU_CLR(core, &cores);
    }
    checked(::sched_setaffinity(0, sizeof cores, &cores));
  }

  void sum_whole(Floats values) const {
    const auto place = [&, turn = (meetings_ + 1) % 2](Outbox& outbox) {
      auto& cargo = outbox.arrived[turn].cargo;
      return values.size() <= cargo.size() ? cargo.data() : outbox.whole[turn].data();
    };
    std::ranges::copy(values, place(own()));
    barrier();
    add_to(values, place(other()));
  }

  void swap(Floats out, Floats in) const {
    auto unsent = std::as_bytes(out);
    auto unfilled = std::as_writable_bytes(in);
    const auto moved = [](ssize_t result) {
      return result < 0 && errno == EAGAIN ? 0 : checked(result);
    };
    while (!unsent.empty() || !unfilled.empty()) {
      if (!unsent.empty()) {
        unsent = unsent.subspan(moved(::send(socket_, unsent.data(), unsent.size(), MSG_DONTWAIT)));
      }
      if (!unfilled.empty()) {
        unfilled = unfilled.subspan(
            moved(::recv(socket_, unfilled.data(), unfilled.size(), MSG_DONTWAIT)));
      }
    }
  }

  Outbox* outboxes_;
  int socket_ = -1;
  mutable std::uint64_t meetings_ = 0;
  mutable std::uint64_t blocks_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 4) {
    throw std::invalid_argument("usage: bare_allreduce shm|shared|tcp BATCHES BATCH_MS BYTES...");
  }
  const std::string& mode = arguments[0];
  const Method method({arguments.begin() + 1, arguments.end()});
  const std::size_t most = std::ranges::max(method.sizes) / sizeof(float);
  const int sharing = mode == "shared" ? MAP_SHARED : MAP_PRIVATE;
  const std::array buffers{map<float>(most, sharing), map<float>(most, sharing)};
  std::vector<float> inbox(65536);
  const Pair pair;

  for (const std::size_t bytes : method.sizes) {
    const Floats values(buffers.at(pair.rank), bytes / sizeof(float));
    const Floats theirs(buffers.at(1 - pair.rank), values.size());
    const auto measure = [&](auto sum) {
      std::ranges::fill(values, static_cast<float>(pair.rank + 1));
      sum();
      expect_all(values, 3);
      std::ranges::fill(values, 0.0F);
      time_calls(pair, method, bytes, sum);
    };
    if (mode == "shm") measure([&] { pair.sum_through_outboxes(values); });
    if (mode == "shared") measure([&] { pair.sum_in_place(values, theirs); });
    if (mode == "tcp") measure([&] { pair.sum_over_socket(values, inbox); });
  }
  if (pair.rank == 0) ::wait(nullptr);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
