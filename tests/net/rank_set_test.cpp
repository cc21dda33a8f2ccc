#include <rondo/runtime/base/rank_set.hpp>

#include <random>
#include <set>

#include "support/catch.hpp"

namespace rondo::test {
namespace {

TEST_CASE("a set of ranks behaves as a std::set does") {
  constexpr int kSize = 40;
  std::mt19937 random(1);
  detail::RankSet ranks;
  std::set<int> model;
  for (int turn = 0; turn < 3000; ++turn) {
    std::vector<int> others(random() % 12);
    for (int& rank : others) rank = 1 + static_cast<int>(random() % (kSize - 1));
    if (random() % 2 == 0) {
      ranks |= detail::RankSet::of(others);
      model.insert(others.begin(), others.end());
    } else {
      ranks -= detail::RankSet::of(others);
      for (const int rank : others) model.erase(rank);
    }
    REQUIRE(ranks.ranks() == std::vector(model.begin(), model.end()));
    REQUIRE(ranks.size() == std::ssize(model));

    const auto from = static_cast<int>(random() % kSize);
    REQUIRE(ranks.contains(from) == model.contains(from));
    int joined = -1;
    for (const int step : {1, -1}) {
      int outside = from;
      for (; model.contains(outside); ++joined) outside = (outside + step + kSize) % kSize;
      REQUIRE(ranks.first_outside(from, step, kSize) == outside);
    }
    REQUIRE(ranks.around(from).size() == std::max(joined, 0));
  }
}

}  // namespace
}  // namespace rondo::test
