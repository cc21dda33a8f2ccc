// Actors on every rank, asked one at a time and all at once.
//
//   rondo run -n 3 actors
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <map>
#include <string>

struct Count {
  std::string word;
};
struct HowOften {
  std::string word;
};
struct Distinct {};

// An actor is a plain struct with a `handle` for each type of message.
struct WordCounter {
  std::map<std::string, int> counts;

  void handle(const Count& count) { ++counts[count.word]; }
  int handle(const HowOften& question) const {
    return counts.contains(question.word) ? counts.at(question.word) : 0;
  }
  std::size_t handle(Distinct /*question*/) const { return counts.size(); }
};

rondo::Task<> count_words(rondo::Rank& rank) {
  const auto counters = co_await rank.lookup_group<WordCounter>("words");
  const auto home_of = [&](const std::string& word) {
    return counters.members[word.size() % counters.members.size()];
  };
  for (const char* word : {"round", "and", "round", "it", "goes", "and", "round"}) {
    co_await home_of(word).tell<Count>(word);  // Builds a Count in place.
  }
  const int rounds = co_await home_of("round").ask<HowOften>("round");
  const std::vector<std::size_t> shares = co_await counters.ask(Distinct{});  // From each rank.

  fmt::print("\"round\" came {} times\n", rounds);
  for (std::size_t i = 0; i < shares.size(); ++i)
    fmt::print("words on rank {}: {}\n", i, shares[i]);
}

rondo::Task<> app(rondo::Rank& rank) {
  rank.spawn<WordCounter>({.name = "words"});
  if (rank.id() == 0) co_await count_words(rank);
  co_await rank.linger();  // Serves until no rank needs it.
}

int main() { return rondo::run(app); }
