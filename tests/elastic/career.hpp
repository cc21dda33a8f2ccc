#pragma once
#include <rondo/collectives/elastic.hpp>
#include <rondo/runtime/runtime.hpp>

#include <map>
#include <set>

namespace rondo::test {

/// An elastic job's state, every part of which depends on every step.
struct Ledger {
  /// As it is after that many steps, worked out by one process.
  static Ledger after(std::int64_t steps, std::size_t words);
  /// What a step should come to.
  static std::uint64_t sum_of(std::int64_t step);
  void apply(std::uint64_t sum);
  bool operator==(const Ledger&) const = default;

  std::int64_t steps = 0;
  std::vector<std::uint64_t> words;
  std::map<std::int64_t, std::string> latest;
};

/// The members share the step's items.
Task<std::uint64_t> share_step(Communicator group, std::int64_t step);

/// One simulated elastic job, with a record of what each rank saw.
struct Career {
  /// Draws the job, and all that befalls it, from the seed.
  static Career draw(std::uint64_t seed);
  /// Throws `std::logic_error` if anything went wrong that the faults do not excuse.
  void run();
  std::string story() const;

  SimOptions options;
  ElasticOptions elastic;
  std::int64_t steps = 10;
  std::size_t words = 1000;
  Duration step_time = std::chrono::microseconds(100);
  std::map<int, std::int64_t> leaves;  ///< The step before which a rank leaves.
  bool must_survive = false;           ///< However many faults there are.

  struct Count {
    int rank;
    std::int64_t step;
    std::uint64_t history;  ///< A hash of the groups that have taken the steps before it.
    bool operator==(const Count&) const = default;
  };
  std::vector<Count> counts;
  std::set<int> started;
  std::set<int> finished;
  std::set<int> left;
  std::map<int, Error> failed;
  std::vector<std::string> wrongs;
  SimReport report;

 private:
  Task<> live(Rank& rank);
  Task<> work(Rank& rank);
  void judge() const;
};

}  // namespace rondo::test
