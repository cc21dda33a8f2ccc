// rondo run -n RANKS gloo_allreduce EMPTY_FOLDER chunked|new default|pinned|polling
//   BATCHES BATCH_MS BYTES...
//
// "chunked" is AllreduceRingChunked and "new" is gloo::allreduce, which PyTorch calls. "pinned"
// keeps each rank and its I/O thread on one core. "polling" also has the rank spin on its sockets
// itself, which Gloo offers only to the older algorithms. Ranks listen on loopback, or at
// GLOO_ADDRESS.
#include <gloo/allreduce.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/barrier.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/rendezvous/prefix_store.h>
#include <gloo/transport/tcp/device.h>
#include <sched.h>

#include <cstdlib>
#include <functional>
#include <memory>

#include "collective_timing.hpp"

namespace {

using Context = std::shared_ptr<gloo::Context>;
using Reduction = void (*)(void*, const void*, const void*, std::size_t);

template <class T>
void allreduce(const Context& context, T* data, std::size_t count, Reduction reduction) {
  gloo::AllreduceOptions options(context);
  options.setOutput(data, count);
  options.setReduceFunction(reduction);
  gloo::allreduce(options);
}

void pin_to_core(int index) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  std::vector<int> usable;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores)) usable.push_back(core);
  }
  CPU_ZERO(&cores);
  CPU_SET(usable[index % usable.size()], &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

struct Gloo {
  int rank;
  int size;
  bool chunked;
  Context control;  // Apart from the timed traffic, whose links may be in polling mode.
  Context timed;

  void connect(const std::string& folder, bool polling) {
    const char* address = std::getenv("GLOO_ADDRESS");
    auto device = gloo::transport::tcp::CreateDevice(address != nullptr ? address : "127.0.0.1");
    gloo::rendezvous::FileStore files(folder);
    const auto mesh = [&](const std::string& name) {
      gloo::rendezvous::PrefixStore store(name, files);
      auto context = std::make_shared<gloo::rendezvous::Context>(rank, size);
      context->connectFullMesh(store, device);
      return context;
    };
    control = mesh("control");
    timed = mesh("timed");
    for (int peer = 0; polling && peer < size; ++peer) {
      if (peer != rank) timed->getPair(peer)->setSync(true, true);
    }
  }

  void barrier() const {
    gloo::BarrierOptions options(control);
    gloo::barrier(options);
  }
  double slowest(double seconds) const {
    allreduce(control, &seconds, 1, gloo::max<double>);
    return seconds;
  }
  std::function<void()> prepare(std::vector<float>& values) const {
    if (!chunked) {
      return [this, &values] { allreduce(timed, values.data(), values.size(), gloo::sum<float>); };
    }
    auto ring = std::make_shared<gloo::AllreduceRingChunked<float>>(
        timed, std::vector{values.data()}, static_cast<int>(values.size()));
    return [ring] { ring->run(); };
  }
};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const char* rank = std::getenv("RONDO_RANK");
  const char* size = std::getenv("RONDO_SIZE");
  if (arguments.size() < 6 || rank == nullptr || size == nullptr) {
    std::fputs("usage: gloo_allreduce FOLDER ALGORITHM MODE BATCHES BATCH_MS BYTES...\n", stderr);
    return 2;
  }
  Gloo gloo{.rank = std::stoi(rank), .size = std::stoi(size), .chunked = arguments[1] == "chunked"};
  if (arguments[2] != "default") pin_to_core(gloo.rank);
  gloo.connect(arguments[0], arguments[2] == "polling");
  const Method method({arguments.begin() + 3, arguments.end()});
  for (const std::size_t bytes : method.sizes) {
    std::vector<float> values(bytes / sizeof(float), static_cast<float>(gloo.rank + 1));
    const auto call = gloo.prepare(values);
    call();
    expect_all(values, gloo.size * (gloo.size + 1) / 2);
    std::ranges::fill(values, 0.0F);
    time_calls(gloo, method, bytes, call);
  }

  // Gloo treats a link that closes as an error, even one whose last message has arrived.
  try {
    gloo.barrier();
  } catch (const gloo::IoException&) {
  }
  std::_Exit(0);
}
