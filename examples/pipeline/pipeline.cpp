// Runs a plan as a pipeline, with one stage actor on each rank, and counts the bytes that they
// send.
//
//   rondo split model.onnx -o parts --memory 200MiB
//   rondo run -n PARTS pipeline parts [BATCHES]
//
// A stage stands in for its part: it makes tensors of the planned sizes and checks those that it
// gets. A real one would give them to an inference engine, inside `rondo::offload`.
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "stages.hpp"

struct Start {  // Is answered once the stage has done that batch.
  int batch;
};
struct Delivery {
  int batch;
  std::string name;
  std::vector<std::uint8_t> bytes;
};
struct Report {};
struct Totals {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::size_t most_waiting = 0;  // Batches.
};

std::uint8_t filling_of(const std::string& name, int batch) {
  return static_cast<std::uint8_t>(std::accumulate(name.begin(), name.end(), batch));
}

struct Stage {
  explicit Stage(StagePlan own) : plan(std::move(own)) {}

  rondo::Task<> on_start() {
    for (const Route& route : plan.sends) {
      for (const int rank : route.to) {
        if (peers.contains(rank)) continue;
        const auto peer = co_await rondo::this_rank().lookup<Stage>(rank, "stage");
        peers.emplace(rank, peer);
      }
    }
  }

  rondo::Task<> handle(Start start, rondo::Reply<int> done) {
    waiting[start.batch].done.emplace(std::move(done));
    co_await run_if_complete(start.batch);
  }

  rondo::Task<> handle(Delivery delivery) {
    const int batch = delivery.batch;
    totals.received += delivery.bytes.size();
    waiting[batch].inputs.push_back(std::move(delivery));
    co_await run_if_complete(batch);
  }

  Totals handle(Report /*request*/) const { return totals; }

  rondo::Task<> run_if_complete(int number) {
    totals.most_waiting = std::max(totals.most_waiting, waiting.size());
    Batch& batch = waiting.at(number);
    if (!batch.done || batch.inputs.size() < plan.receives) co_return;

    for (const Delivery& input : batch.inputs) {
      if (std::ranges::count(input.bytes, filling_of(input.name, number)) !=
          std::ssize(input.bytes)) {
        throw std::runtime_error(input.name + " arrived damaged");
      }
    }
    for (const Route& route : plan.sends) {
      for (const int rank : route.to) {
        std::vector<std::uint8_t> tensor(route.bytes, filling_of(route.name, number));
        totals.sent += tensor.size();
        // This waits while that stage's mailbox is full, so a slow stage slows those before it.
        co_await peers.at(rank).tell<Delivery>(number, route.name, std::move(tensor));
      }
    }
    batch.done->send(number);
    waiting.erase(number);
  }

  struct Batch {
    std::optional<rondo::Reply<int>> done;
    std::vector<Delivery> inputs;
  };
  StagePlan plan;
  std::map<int, rondo::ActorRef<Stage>> peers;
  std::map<int, Batch> waiting;
  Totals totals;
};

// There is a feeder for each stage, and each has one batch in flight. That keeps every stage busy,
// and bounds what piles up where a tensor skips some stages.
rondo::Task<> feed(const rondo::ActorGroup<Stage>& stages, int& next, int batches) {
  while (next < batches) {
    const Start start{next++};
    co_await stages.ask(start);
  }
}

rondo::Task<> app(rondo::Rank& rank, const PipelinePlan& plan, int batches) {
  if (rank.size() != std::ssize(plan.stages)) {
    throw std::runtime_error(fmt::format("this plan needs -n {}", plan.stages.size()));
  }
  const auto own =
      rank.spawn<Stage>(rondo::ActorOptions{.name = "stage", .mailbox = 2}, plan.stages[rank.id()]);
  if (rank.id() != 0) {
    const rondo::Result<> end = co_await own.stopped();
    if (!end) throw end.error();
    co_return;
  }

  const auto stages = co_await rank.lookup_group<Stage>("stage");
  int next = 0;
  std::vector<rondo::Task<>> feeders;
  for (int i = 0; i < rank.size(); ++i) feeders.push_back(feed(stages, next, batches));
  co_await rondo::when_all(std::move(feeders));
  const std::vector<Totals> reports = co_await stages.ask(Report{});
  co_await stages.stop();

  Totals all;
  for (std::size_t k = 0; k < reports.size(); ++k) {
    const auto& [sent, received, most_waiting] = reports[k];
    fmt::print("stage {} received {} bytes and sent {}; batches held at once: {}\n", k, received,
               sent, most_waiting);
    all.sent += sent;
    all.received += received;
  }
  if (all.sent != plan.communication * batches || all.received != all.sent) {
    throw std::runtime_error(fmt::format("{} bytes were sent and {} received, but the plan says {}",
                                         all.sent, all.received, plan.communication * batches));
  }
  fmt::print("{} batches sent {} bytes each, as planned\n", batches, all.sent / batches);
}

int main(int argc, char** argv) {
  const int batches = argc == 3 ? std::atoi(argv[2]) : 16;
  if (argc < 2 || argc > 3 || batches < 1) {
    fmt::print(stderr, "Usage: rondo run -n PARTS pipeline DIR [BATCHES]\n");
    return 2;
  }
  try {
    const PipelinePlan plan = read_plan(argv[1]);
    return rondo::run([&](rondo::Rank& rank) { return app(rank, plan, batches); });
  } catch (const std::exception& error) {
    fmt::print(stderr, "pipeline: {}\n", error.what());
    return 1;
  }
}
