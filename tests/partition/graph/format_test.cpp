// The stores in version_1/ are as the first release wrote them. The expected values are worked out
// from the files in version_1/input.
#include <rondo/partition/graph/store.hpp>

#include <nlohmann/json.hpp>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;

namespace {

const std::filesystem::path kVersion1 = HERE "/version_1";

template <class T = std::int64_t>
bool holds(const std::optional<rondo::graph::Array>& array, const std::vector<T>& values) {
  return array && values_of<T>(*array) == values;
}

}  // namespace

TEST_CASE("a homogeneous store of version 1 opens whole") {
  using rondo::graph::Role;
  const rondo::graph::Store store(kVersion1 / "plain");
  REQUIRE(store.summary().parts() == 2);
  CHECK((store.verify(0).empty() && store.verify(1).empty()));
  const rondo::graph::Part first = store.load_part(0);
  const rondo::graph::Part second = store.load_part(1);

  CHECK(first.name(0) + first.name(1) + second.name(2) + second.name(3) == "annbobcyzoë");
  CHECK((first.by == rondo::graph::End::source && second.index == 1));
  CHECK(second.nodes().book.bounds() == std::vector<std::int64_t>{2, 4});
  CHECK(first.nodes().feature_names == std::vector<std::string>{"age", "height"});
  CHECK(holds<double>(first.nodes().features, {10, 1.25, 20, 1.5}));
  CHECK(holds<double>(second.nodes().features, {30, 2, 40, 1.75}));
  CHECK((holds(first.nodes().labels, {0, 1}) && holds(second.nodes().labels, {2, 1})));

  CHECK(first.edges().book.bounds() == std::vector<std::int64_t>{3, 4});
  CHECK((holds(first.edges().index, {0, 1, 0, 1, 3, 2}) && holds(second.edges().index, {3, 0})));
  CHECK(second.edges().feature_names == std::vector<std::string>{"weight"});
  CHECK(holds<double>(first.edges().features, {0.5, 1.5, 3.5}));
  CHECK(holds<double>(second.edges().features, {2.5}));
  CHECK(holds(first.edges(Role::positive).index, {0, 3}));
  CHECK(holds(second.edges(Role::negative).index, {2, 1}));
  CHECK(holds(second.edges(Role::positive).index, {}));
  CHECK(holds(first.edges(Role::negative).index, {}));
  CHECK(first.edges(Role::positive).book.bounds() == std::vector<std::int64_t>{1, 1});
  CHECK(first.edges(Role::negative).book.bounds() == std::vector<std::int64_t>{0, 1});

  REQUIRE(first.edges().csr);
  const rondo::graph::Csr& csr = *first.edges().csr;
  CHECK((holds(csr.indptr, {0, 2, 3}) && holds(csr.indices, {1, 2, 3})));
  CHECK((holds(csr.edges, {0, 2, 1}) && holds(csr.halo, {2, 3})));
  REQUIRE(second.edges().csr);
  const rondo::graph::Csr& other = *second.edges().csr;
  CHECK((holds(other.indptr, {0, 0, 1}) && holds(other.indices, {2})));
  CHECK((holds(other.edges, {0}) && holds(other.halo, {0})));
}

TEST_CASE("a heterogeneous store of version 1 opens whole") {
  const rondo::graph::Store store(kVersion1 / "typed");
  const rondo::graph::EdgeType buys{"shop user", "buys", "item"};
  CHECK((store.verify(0).empty() && store.verify(1).empty()));
  const rondo::graph::Part first = store.load_part(0);
  const rondo::graph::Part second = store.load_part(1);
  CHECK(first.by == rondo::graph::End::destination);
  CHECK((holds(first.nodes("item").names, {5}) && holds(second.nodes("item").names, {70})));
  CHECK(first.name(0, "shop user") + first.name(1, "shop user") == "annbob");
  CHECK(second.name(2, "shop user") == "cy");
  CHECK(first.nodes("item").book.bounds() == std::vector<std::int64_t>{1, 2});
  CHECK(first.nodes("shop user").book.bounds() == std::vector<std::int64_t>{2, 3});
  CHECK(first.edges(buys).book.bounds() == std::vector<std::int64_t>{1, 3});
  CHECK((holds(first.edges(buys).index, {1, 0}) && holds(second.edges(buys).index, {0, 2, 1, 1})));
}

TEST_CASE("a store is still written with all the files and keys of version 1") {
  const auto check = [](const char* name, const std::vector<std::string>& arguments) {
    const TemporaryFolder folder;
    std::vector<std::string> command = {program("rondo"), "partition", "-n2", "-o", folder / name};
    command.insert(command.end(), arguments.begin(), arguments.end());
    REQUIRE(run_process(command, {.folder = kVersion1 / "input"}).code == 0);
    const auto then = nlohmann::json::parse(read_file(kVersion1 / name / "manifest.json"));
    const auto now = nlohmann::json::parse(read_file(folder.path() / name / "manifest.json"));
    // The manifest holds each file's checksum.
    for (const auto& change : nlohmann::json::diff(then, now)) {
      INFO(change.dump());
      CHECK(change["op"] == "add");
    }
  };
  check("plain", {"friends.csv", "--csr", "--node-features=people.csv", "--node-labels=people.csv",
                  "--label-columns=class", "--positive-edges=positive.csv",
                  "--negative-edges=negative.csv"});
  check("typed", {"shop.json", "--by=dst"});
}

TEST_CASE("a store or a description of a later version is refused, whatever else it holds") {
  const TemporaryFolder folder;
  folder.write("manifest.json", R"({"format": "rondo-graph", "format_version": 2})");
  CHECK_THROWS_WITH(rondo::graph::Store(folder.path()),
                    contains("format version 2, and this rondo reads only up to 1"));
  const std::string later = folder.write("graph.json", R"({"format_version": 2, "layers": []})");
  CHECK_THAT(partition_input(rondo::graph::Input::described(later)).error,
             contains("format version 2, and this rondo reads only up to 1"));
}
