#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/run.hpp>

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "sums.hpp"
#include "support/catch.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

/// Starts three ranks, the last first, which differ only in the variable NUMBERED.
Lines run_three(const std::string& numbered, Variables variables, Lines steps = {"rondo"}) {
  steps.insert(steps.begin(), program("summing_rank"));
  std::list<Process> ranks;
  for (const char* rank : {"2", "1", "0"}) {
    variables[numbered] = rank;
    ranks.emplace_back(steps, ProcessOptions{.environment = variables});
  }
  std::string out;
  for (Process& rank : ranks) {
    const Finished finished = rank.wait();
    CHECK(finished.err == "");
    CHECK(finished.code == 0);
    out += finished.out;
  }
  return sorted(out);
}

/// The first number from 1 for which the port that PORT_OF gives is free. It is then reserved.
int with_free_port(std::optional<ReservedPort>& port, const std::function<int(int)>& port_of) {
  for (int number = 1; number < 1000; ++number) {
    if (port.emplace(port_of(number)).number() != 0) return number;
  }
  throw std::runtime_error("no port is free");
}

class HostStore final : public Store {
 public:
  void set(const std::string& key, const std::string& value) override {
    const std::scoped_lock lock(mutex_);
    values_[key] = value;
  }
  std::optional<std::string> get(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    if (broken) throw std::runtime_error("the database is down");
    ++reads;
    return values_.contains(key) ? std::optional(values_[key]) : std::nullopt;
  }

  std::atomic<int> reads = 0;
  bool broken = false;

 private:
  std::mutex mutex_;
  Variables values_;
};

Task<> count_ranks(Rank& rank, std::atomic<int>& total) {
  total += rank.id() + 1;
  co_return;
}

/// Whether a job of two runs, if rank 0 starts only once rank 1 has looked twice in STORE.
bool runs_through(const std::shared_ptr<HostStore>& store) {
  std::atomic<int> total = 0;
  const auto run_rank = [&](int id) {
    return run([&](Rank& rank) { return count_ranks(rank, total); },
               {.rank = id, .size = 2, .store = store, .interface = "127.0.0.1"});
  };
  store->reads = 0;
  int early_code = -1;
  std::thread early([&] { early_code = run_rank(1); });
  const bool looked_again = eventually([&] { return store->reads >= 2; });
  const int late_code = run_rank(0);
  early.join();
  return looked_again && early_code == 0 && late_code == 0 && total == 3;
}

}  // namespace

TEST_CASE("ranks that are given a rank, a size and an address meet there") {
  const ReservedPort port;
  CHECK(run_three("RANK", {{"WORLD_SIZE", "3"},
                           {"MASTER_ADDR", "localhost"},
                           {"MASTER_PORT", std::to_string(port.number())}}) == sums(3));
  CHECK(run_three("JOB_COMPLETION_INDEX",
                  {{"RONDO_SIZE", "3"}, {"RONDO_RENDEZVOUS", port.address()}}) == sums(3));
}

TEST_CASE("a rank that is quick to come back for the next job is not taken for a duplicate") {
  const ReservedPort port;
  Lines steps(30, "idle");
  steps.push_back("rondo");
  CHECK(run_three("RONDO_RANK", {{"RONDO_SIZE", "3"}, {"RONDO_RENDEZVOUS", port.address()}},
                  steps) == sums(3));
}

TEST_CASE("torchrun's ranks on one machine need no secret, nor the port that its agent holds") {
  std::optional<ReservedPort> agent;
  std::optional<ReservedPort> meeting;
  with_free_port(meeting, [&](int) { return 10'000 + (agent.emplace().number() + 1) % 10'000; });
  agent->occupy();
  CHECK(run_three("RANK", {{"WORLD_SIZE", "3"},
                           {"LOCAL_WORLD_SIZE", "3"},
                           {"MASTER_ADDR", "this-machine.invalid"},
                           {"MASTER_PORT", std::to_string(agent->number())},
                           {"TORCHELASTIC_USE_AGENT_STORE", "True"}}) == sums(3));
}

TEST_CASE("the tasks of a Slurm step on one node need no address and no secret") {
  std::optional<ReservedPort> meeting;
  const int step = with_free_port(meeting, [](int number) { return 20'061 + number; });
  CHECK(run_three("SLURM_PROCID", {{"SLURM_JOB_ID", "1"},
                                   {"SLURM_STEP_ID", std::to_string(step)},
                                   {"SLURM_STEP_NUM_TASKS", "3"},
                                   {"SLURM_STEP_NUM_NODES", "1"},
                                   {"SLURM_STEP_NODELIST", "this-machine.invalid"}}) == sums(3));
}

TEST_CASE("ranks meet through a host's store, even if it holds an earlier job's entry") {
  const auto store = std::make_shared<HostStore>();
  CHECK(runs_through(store));
  CHECK(runs_through(store));
}

TEST_CASE("a stale entry whose port is now another job's does not lead a rank into that job") {
  const ReservedPort port;
  const auto other_rank = [&](const char* rank) {
    return ProcessOptions{.environment = {{"RONDO_RANK", rank},
                                          {"RONDO_SIZE", "2"},
                                          {"RONDO_RENDEZVOUS", port.address()},
                                          {"RONDO_LOG", "info"}}};
  };
  const auto store = std::make_shared<HostStore>();
  Process other({program("summing_rank"), "rondo"}, other_rank("0"));
  store->set("rondo/rank/0", port.address() + " 09" + std::string(62, '0'));
  const auto turned_away = [&] { return other.err().find("turned away") != std::string::npos; };
  std::atomic<int> total = 0;
  const auto run_rank = [&](int id) {
    run([&](Rank& rank) { return count_ranks(rank, total); },
        {.rank = id, .size = 2, .store = store, .interface = "127.0.0.1"});
  };
  std::thread early(run_rank, 1);
  CHECK(eventually(turned_away));
  run_rank(0);
  early.join();
  CHECK(total == 3);
  CHECK(run_process({program("summing_rank"), "rondo"}, other_rank("1")).out == "1/2 3\n");
  CHECK(other.wait().out == "0/2 3\n");
}

TEST_CASE("a store that throws ends the rank before its program starts") {
  const auto store = std::make_shared<HostStore>();
  store->broken = true;
  std::atomic<int> total = 0;
  CHECK(run([&](Rank& rank) { return count_ranks(rank, total); },
            {.rank = 1, .size = 2, .store = store}) == 1);
  CHECK(total == 0);
}
