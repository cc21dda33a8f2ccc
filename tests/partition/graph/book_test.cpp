#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/generators.hpp>

#include <algorithm>
#include <map>
#include <random>

#include "jobs.hpp"
#include "support/catch.hpp"

using rondo::graph::RangeBook;

TEST_CASE("a range book gives an id to the first part whose bound is above it") {
  const RangeBook book({4, 8, 12});
  CHECK(book.owner(1) == 0);
  CHECK(book.owner(6) == 1);
  CHECK(book.begin(2) == 8);
  CHECK(book.size(2) == 4);

  std::mt19937 random(1);
  for (int parts = 1; parts <= 20; ++parts) {
    std::vector<std::int64_t> bounds;
    std::vector<int> owners;
    for (int part = 0; part < parts; ++part) {
      owners.insert(owners.end(), random() % 3, part);  // A third of the parts are empty.
      bounds.push_back(std::ssize(owners));
    }
    const RangeBook uneven(bounds);
    for (std::int64_t id = 0; id < uneven.total(); ++id) CHECK(uneven.owner(id) == owners[id]);
  }
}

TEST_CASE("an even book gives the first parts what is left over") {
  using Bounds = std::vector<std::int64_t>;
  CHECK(RangeBook::even(10, 4).bounds() == Bounds{3, 6, 8, 10});
  CHECK(RangeBook::even(2, 4).bounds() == Bounds{1, 2, 2, 2});
  CHECK(RangeBook::even(0, 2).bounds() == Bounds{0, 0});
  CHECK(RangeBook::even(INT64_MAX, 2).bounds() == Bounds{INT64_MAX / 2 + 1, INT64_MAX});
}

TEST_CASE("a range book refuses what it does not hold") {
  const RangeBook book({4, 8});
  CHECK_THROWS_WITH(book.owner(8), contains("no id 8"));
  CHECK_THROWS_WITH(book.owner(-1), contains("no id -1"));
  CHECK_THROWS_WITH(book.begin(2), contains("no part 2"));
  CHECK_THROWS_WITH(RangeBook({4, 3}), contains("bounds that rise"));
  CHECK_THROWS_WITH(RangeBook::even(4, 0), contains("into 0 parts"));
}

TEST_CASE("a table book becomes ranges by renumbering, and ranges become a table") {
  using rondo::graph::TableBook;
  const TableBook book({2, 0, 2, 0, 0}, 4);
  CHECK(book.owner(2) == 2);
  CHECK(book.renumbering() == std::vector<std::int64_t>{3, 0, 4, 1, 2});
  CHECK(book.ranges() == RangeBook({3, 3, 5, 5}));
  CHECK(TableBook(book.ranges()).owners() == std::vector<std::int32_t>{0, 0, 0, 2, 2});
  CHECK_THROWS_WITH(book.owner(5), contains("no id 5"));
  CHECK_THROWS_WITH(TableBook({0, 2}, 2), contains("id 1 is given to part 2 of 2"));
}

TEST_CASE("an R-MAT graph is the same in any number of shares, and differs by seed") {
  using rondo::graph::rmat;
  const rondo::graph::RmatOptions options{.scale = 9, .edges = 40'001};
  using Ids = std::vector<std::int64_t>;
  const auto ids = rondo::test::values_of<std::int64_t>;
  const rondo::graph::EdgeBatch whole = rmat(options);
  REQUIRE(whole.sources.rows() == 40'001);

  Ids sources;
  Ids destinations;
  for (int share = 0; share < 3; ++share) {
    const rondo::graph::EdgeBatch some = rmat(options, share, 3);
    std::ranges::copy(ids(some.sources), std::back_inserter(sources));
    std::ranges::copy(ids(some.destinations), std::back_inserter(destinations));
  }
  CHECK((sources == ids(whole.sources) && destinations == ids(whole.destinations)));
  CHECK((ids(rmat({.scale = 9, .edges = 40'001, .seed = 2}).sources) != sources));
  CHECK_THROWS_WITH(rmat({.scale = 0}), contains("scale"));
}

TEST_CASE("an R-MAT graph has the degrees that its probabilities give") {
  // The busiest node takes the likelier half at each of the 5 levels: 0.76^5 of all edges. An edge
  // is a loop if it keeps to the diagonal: 0.62^5.
  const rondo::graph::EdgeBatch edges = rondo::graph::rmat({.scale = 5, .edges = 100'000});
  const auto sources = edges.sources.values<std::int64_t>();
  const auto destinations = edges.destinations.values<std::int64_t>();
  std::map<std::int64_t, int> out_degree;
  int loops = 0;
  int busiest = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    busiest = std::max(busiest, ++out_degree[sources[i]]);
    loops += sources[i] == destinations[i] ? 1 : 0;
  }
  CHECK(std::abs(busiest - 25'355) < 700);
  CHECK(std::abs(loops - 9'161) < 500);
  CHECK(out_degree.size() == 32);
  CHECK(out_degree.rbegin()->first == 31);
}
