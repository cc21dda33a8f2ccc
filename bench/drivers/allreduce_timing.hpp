#pragma once
// The method of `rondo bench allreduce`, for peers with blocking calls.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

/// Checks and times an in-place float32 sum of BYTES, and prints a line of JSON on rank 0. PEER has
/// `rank`, `size`, `barrier()`, `slowest(seconds)`, and `prepare(values)`, which returns the call.
template <class Peer>
void time_allreduce(Peer& peer, std::size_t bytes) {
  std::vector<float> values(bytes / sizeof(float), static_cast<float>(peer.rank + 1));
  const auto allreduce = peer.prepare(values);
  allreduce();
  const int sum = peer.size * (peer.size + 1) / 2;
  if (std::ranges::count(values, static_cast<float>(sum)) != std::ssize(values)) {
    throw std::runtime_error("wrong sum at " + std::to_string(bytes) + " bytes");
  }
  std::ranges::fill(values, 0.0F);

  const auto seconds_a_call = [&](int calls) {
    peer.barrier();
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) allreduce();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return peer.slowest(elapsed.count() / calls);
  };
  const int calls = std::max(2, static_cast<int>(0.05 / seconds_a_call(2)));
  std::array<double, 9> batches{};
  for (double& batch : batches) batch = seconds_a_call(calls);
  std::ranges::sort(batches);
  if (peer.rank != 0) return;
  std::printf("{\"bytes\": %zu, \"microseconds\": %.4f}\n", bytes,
              batches[batches.size() / 2] * 1e6);
  std::fflush(stdout);
}
