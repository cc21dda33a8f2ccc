#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/offload.hpp>

#include <asio/io_context.hpp>
#include <asio/use_future.hpp>

#include <algorithm>
#include <filesystem>

#include "polling.hpp"
#include "programs.hpp"
#include "support/catch.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

std::ptrdiff_t entries_of(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}
std::ptrdiff_t descriptors() { return entries_of("/proc/self/fd"); }
std::ptrdiff_t threads() { return entries_of("/proc/self/task"); }
/// Only the shared ones, as allocators and sanitizers map private memory as they please.
std::ptrdiff_t mappings() {
  return std::ranges::count_if(lines_of(read_file("/proc/self/maps")), [](const std::string& line) {
    return line.at(line.find(' ') + 4) == 's';
  });
}

Task<> work(Rank& rank) {
  co_await offload([] {});
  co_await pass_numbers(rank, 10);
}

/// One job, whose ranks are embedded in the three ways.
void run_mixed_job(asio::io_context& io, Transport transport) {
  const std::vector<Options> job = job_on(transport, 3);
  BackgroundRank background(job[0]);
  auto submitted = background.handle().submit(work);
  auto polled = std::async(std::launch::async, [&] {
    PolledRank rank(work, job[1]);
    poll_until(rank, [] { return false; });
  });
  auto hosted = async_run(io.get_executor(), work, job[2], asio::use_future);
  io.restart();
  io.run();
  hosted.get();
  polled.get();
  submitted.get();
  background.finish();
}

/// Ranks that are linked, and are then destroyed in the middle of their program.
void abandon_job(Transport transport) {
  const std::vector<Options> job = job_on(transport, 2);
  std::atomic<int> alive = 0;
  const auto app = [&](Rank& rank) -> Task<> {
    co_await work(rank);
    co_await idle_on(rank, alive);
  };
  asio::io_context io;
  for (const Options& options : job) {
    async_run(io.get_executor(), app, options, [](const std::exception_ptr&) {});
  }
  while (alive < 2) REQUIRE(io.run_one_for(kPatience) == 1);
}

}  // namespace

TEST_CASE("ranks start and stop many times, and leave no descriptor, thread or mapping") {
  const Transport transport = GENERATE(Transport::shm, Transport::tcp);
  asio::io_context io;
  run_mixed_job(io, transport);  // The host's loop opens its own descriptors at first use.
  const auto before = std::tuple(descriptors(), mappings(), threads());
  for (int round = 0; round < 25; ++round) {
    run_mixed_job(io, transport);
    abandon_job(transport);
  }
  CHECK(descriptors() == std::get<0>(before));
  CHECK(mappings() == std::get<1>(before));
  // A thread that has been joined is listed for a moment longer.
  CHECK(eventually([&] { return threads() <= std::get<2>(before); }));
}
