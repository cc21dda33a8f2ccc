#pragma once
// The method of `rondo bench`, for peers with blocking calls.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

/// The last arguments of a driver: BATCHES BATCH_MS BYTES...
struct Method {
  explicit Method(std::span<const std::string> arguments)
      : batches(std::stoi(arguments[0])), batch_seconds(std::stod(arguments[1]) / 1e3) {
    for (const std::string& bytes : arguments.subspan(2)) sizes.push_back(std::stoull(bytes));
  }

  int batches;
  double batch_seconds;
  std::vector<std::size_t> sizes;
};

inline void expect_all(std::span<const float> values, int expected) {
  if (std::ranges::count(values, static_cast<float>(expected)) != std::ssize(values)) {
    throw std::runtime_error("a wrong result of " + std::to_string(values.size()) + " elements");
  }
}

/// Times CALL, and prints "bytes microseconds" on rank 0. PEER has `rank`, `barrier()` and
/// `slowest(seconds)`.
template <class Peer, class Call>
void time_calls(const Peer& peer, const Method& method, std::size_t bytes, Call call) {
  const auto time_batch = [&](long calls) {
    peer.barrier();
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < calls; ++i) call();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return peer.slowest(elapsed.count() / static_cast<double>(calls));
  };
  long calls = 2;
  double latest = time_batch(calls);
  while (latest * static_cast<double>(calls) < method.batch_seconds / 10) {
    calls *= 4;
    latest = time_batch(calls);
  }
  std::vector<double> batches(method.batches);
  for (double& batch : batches) {
    latest = batch = time_batch(std::max(2L, static_cast<long>(method.batch_seconds / latest)));
  }
  std::ranges::sort(batches);
  if (peer.rank != 0) return;
  const double median = (batches[(batches.size() - 1) / 2] + batches[batches.size() / 2]) / 2;
  std::printf("%zu %.4f\n", bytes, median * 1e6);
  std::fflush(stdout);
}
