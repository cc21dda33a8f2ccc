#include <rondo/partition/graph/columns/ids.hpp>

#include <hwy/targets.h>

#include <algorithm>
#include <random>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;

TEST_CASE(
    "the loops over ids agree with plain ones, at every length and on every instruction set") {
  using namespace rondo::graph::detail;
  using Values = std::vector<std::int64_t>;
  std::mt19937_64 random(1);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (std::int64_t length = 0; length < 200; ++length) {
      INFO(hwy::TargetName(target) << ", " << length << " ids");
      Values ids(length);
      Values rows(length);
      Values expected;
      const std::int64_t begin = UINT32_MAX - 9 + length % 5;
      const std::int64_t end = begin + length % 11;
      for (std::int64_t i = 0; i < length; ++i) {
        ids[i] = UINT32_MAX - static_cast<std::int64_t>(random() % 10);
        rows[i] = static_cast<std::int64_t>(random());
        if (ids[i] >= begin && ids[i] < end) expected.push_back(rows[i]);
      }
      CHECK(count_inside(ids, begin, end) == std::ssize(expected));

      Values selected(expected.size() + 8, 7);
      select_inside(ids, begin, end, std::as_bytes(std::span(rows)).data(),
                    std::as_writable_bytes(std::span(selected).first(expected.size())));
      expected.resize(selected.size(), 7);
      CHECK(selected == expected);

      std::vector<std::byte> halves(4 * length);
      Values again(length);
      narrow_ids(ids, halves.data());
      widen_ids(halves, again.data());
      CHECK(again == ids);

      std::uint64_t highest = 0;
      for (const std::uint64_t row : rows) highest = std::max(highest, row);
      CHECK(highest_of(rows) == highest);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("ids on either side of 2^32 reach another rank whole") {
  const std::int64_t nodes = (std::int64_t{1} << 32) + GENERATE(0, 1);
  const auto share = [&](int rank) {
    const std::vector<std::int64_t> sources(20, rank == 0 ? nodes - 1 : 0);
    return rondo::graph::Input::edges(sources, std::vector<std::int64_t>(20, nodes - 1));
  };
  const Outcome outcome = partition_on_ranks(share, {.ranks = 2, .plain = false});
  REQUIRE(outcome.whole.size() == 2);
  CHECK(values_of<std::int64_t>(outcome.whole[1].edges().index) == std::vector(40, nodes - 1));
  CHECK(values_of<std::int64_t>(outcome.whole[0].edges().index[1]) == std::vector(20, nodes - 1));
}

TEST_CASE("a bad id that is met while edges are being sent fails every rank, and leaves nothing") {
  const std::int64_t bad = GENERATE(-1, 9);
  const TemporaryFolder folder;
  const auto share = [&](int rank) {
    std::vector<std::int64_t> sources(500);
    for (std::int64_t edge = 0; edge < 500; ++edge) sources[edge] = edge % 9;
    std::vector<std::int64_t> destinations = sources;
    if (rank == 1) destinations[400] = bad;
    auto input = rondo::graph::Input::edges(std::move(sources), std::move(destinations));
    input.set_num_nodes(9);
    return input;
  };
  const std::string target = GENERATE(false, true) ? folder / "parts" : "";
  const Setting setting{.ranks = 3, .options = {.csr = true, .chunk_bytes = 256}, .folder = target};
  CHECK(partition_on_ranks(share, setting).error ==
        "rank 1 has id " + std::to_string(bad) +
            " in row 400 of the destinations of its edges, but there are 9 nodes");
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("a table of owners renumbers the edges of one rank, long after the other has run out") {
  constexpr std::int64_t kMany = 300'000;
  const auto share = [&](int rank) {
    const std::vector<std::int64_t> ends(rank == 0 ? kMany : 1, rank);
    auto input = rondo::graph::Input::edges(ends, ends);
    input.set_owners(rondo::graph::TableBook({1, 0}, 2));
    return input;
  };
  const Outcome outcome = partition_on_ranks(share, {.ranks = 2, .plain = false});
  REQUIRE(outcome.whole.size() == 2);
  CHECK(values_of<std::int64_t>(outcome.whole[0].edges().index) == std::vector<std::int64_t>(2, 0));
  CHECK(std::ranges::count(outcome.whole[1].edges().index.values<std::int64_t>(), 1) == 2 * kMany);
}
