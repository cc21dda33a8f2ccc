// The real programs on real graphs. The expected counts and scores are those published with the
// data, in graphs/SOURCES.md of the shared folder.
#include <cmath>
#include <map>
#include <sstream>

#include "reference.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/shared_data.hpp"

using namespace rondo::test;

namespace {

using Words = std::vector<std::string>;

Finished run_partition(int ranks, Words arguments) {
  arguments.insert(arguments.begin(), {program("rondo"), "partition", "-n", std::to_string(ranks)});
  return run_process(arguments);
}

Finished run_pagerank(int ranks, Words arguments) {
  arguments.insert(arguments.begin(),
                   {program("rondo"), "run", "-n", std::to_string(ranks), program("pagerank")});
  return run_process(arguments);
}

/// The names and scores that pagerank printed.
NamedEdges top_nodes(const Finished& job) {
  std::istringstream lines(job.out.substr(job.out.find("Top nodes")));
  NamedEdges top;
  std::string line;
  std::getline(lines, line);
  while (std::getline(lines, line) && !line.empty()) {
    auto& [name, score] = top.emplace_back();
    std::istringstream(line) >> name >> score;
  }
  return top;
}

int occurrences(const std::string& text, const std::string& piece) {
  int count = 0;
  for (auto at = text.find(piece); at != std::string::npos; at = text.find(piece, at + 1)) ++count;
  return count;
}

}  // namespace

TEST_CASE("rondo partition cuts real graphs as a serial program does") {
  struct Graph {
    const char* file;
    const char* counts;
    char separator = ' ';
  };
  const std::vector<Graph> graphs = {
      {"wiki-Vote.txt", "7115 nodes, 103689 edges"},
      {"as20graph.txt", "6474 nodes, 26467 edges"},
      {"foodweb-baydry.konect", "128 nodes, 2137 edges"},
      {"asoiaf-all-edges.csv", "796 nodes, 2823 edges", ','},
      {"cora/cora.cites", "2708 nodes, 5429 edges"},
      {"ldbc/example-directed.e", "10 nodes, 17 edges"},
      {"ldbc/pr-directed.e", "50 nodes, 246 edges"},
  };
  for (const auto& [name, counts, separator] : graphs) {
    const auto file = shared_file(std::string("graphs/") + name);
    if (!file) return;
    NamedEdges edges = read_serially(*file, separator);
    if (separator == ',') edges.erase(edges.begin());  // The header.

    for (const int ranks : {1, 2, 3, 5}) {
      INFO(name << " on " << ranks << " ranks");
      const TemporaryFolder folder;
      const bool by_destination = ranks == 3;
      const Finished job =
          run_partition(ranks, {*file, "-o", folder / "out", "--by", by_destination ? "dst" : "src",
                                "--transport", ranks == 5 ? "tcp" : "auto"});
      REQUIRE(job.code == 0);
      CHECK_THAT(job.out, contains(counts));
      CHECK(load_folder(folder / "out") == partition_serially(edges, ranks, by_destination));
    }
  }
}

TEST_CASE("rondo partition refuses real files that are not text edge lists") {
  for (const char* name : {"chesapeake.mtx", "cora/edges.npy", "gigl_cases.json"}) {
    const auto file = shared_file(std::string("graphs/") + name);
    if (!file) return;
    const TemporaryFolder folder;
    const Finished job = run_partition(2, {*file, "-o", folder / "out"});
    CHECK(job.code == 1);
    CHECK_THAT(job.err, contains("save it as a text edge list"));
  }
}

TEST_CASE("rondo partition passes its options on") {
  const TemporaryFolder folder;
  const std::string file = folder.write("é \"edges\".txt", "9:9\n3:1\n");
  const Finished job = run_partition(
      2, {file, "-o", folder / "o ü", "--num-nodes", "5", "--header", "--separator", ":"});
  CHECK(job.code == 0);
  CHECK_THAT(job.err, contains("separated by \":\", header on line 1"));
  CHECK(load_folder(folder / "o ü") == partition_serially({{"3", "1"}}, 2, false, 5));

  for (const Words& wrong : {Words{file}, Words{file, "-o", folder / "x", "--by", "both"},
                             Words{file, "-o", folder / "x", "--header", "--no-header"},
                             Words{file, "-o", folder / "x", "--separator", "commas"}}) {
    CHECK(run_partition(2, wrong).code == 2);
  }
}

TEST_CASE("both programs report a bad line once, and fail") {
  const TemporaryFolder folder;
  const std::string file = folder.write("in/edges.csv", "a,b\n1,2\n2,3\n3,4\n4,5\n5\n");
  for (const Finished& job :
       {run_partition(4, {file, "-o", folder / "out"}), run_pagerank(4, {file})}) {
    INFO(job.err);
    CHECK(job.code == 1);
    CHECK(occurrences(job.err, file + ":6: expected at least 2 columns, found 1") == 1);
  }
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("pagerank finds the known top nodes of real graphs") {
  const std::map<std::string, NamedEdges> known = {
      {"wiki-Vote.txt", {{"4037", "0.004607"}, {"15", "0.003680"}, {"6634", "0.003587"}}},
      {"as20graph.txt", {{"701", "0.049669"}, {"1239", "0.024246"}, {"3561", "0.022365"}}},
      {"cora/cora.cites", {{"683355", "0.004771"}, {"683404", "0.004583"}, {"39210", "0.003491"}}},
  };
  for (const auto& [name, top_three] : known) {
    const auto file = shared_file("graphs/" + name);
    if (!file) return;
    for (const int ranks : {1, 2, 3, 5}) {
      INFO(name << " on " << ranks << " ranks");
      const Finished job = run_pagerank(ranks, {*file});
      REQUIRE(job.code == 0);
      NamedEdges top = top_nodes(job);
      top.resize(3);
      CHECK(top == top_three);
    }
  }
}

TEST_CASE("pagerank meets every value that LDBC published") {
  const std::map<std::string, std::string> iterations = {{"example-directed", "2"},
                                                         {"pr-directed", "14"}};
  for (const auto& [name, count] : iterations) {
    const auto file = shared_file("graphs/ldbc/" + name + ".e");
    if (!file) return;
    const NamedEdges lines = read_serially(*shared_file("graphs/ldbc/" + name + "-PR"));
    const std::map<std::string, std::string> published(lines.begin(), lines.end());

    for (const int ranks : {1, 2, 3, 5}) {
      INFO(name << " on " << ranks << " ranks");
      const NamedEdges scores = top_nodes(run_pagerank(ranks, {*file, count, "1000"}));
      CHECK(scores.size() == published.size());
      for (const auto& [node, score] : scores) {
        CHECK(std::abs(std::stod(score) / std::stod(published.at(node)) - 1) < 1e-4);
      }
    }
  }
}

TEST_CASE("pagerank makes up a graph if it is given none, the same on any number of ranks") {
  const Finished on_four = run_pagerank(4, {"", "3"});
  REQUIRE(on_four.code == 0);
  CHECK_THAT(on_four.out, contains("262144 nodes, 4000000 edges"));
  CHECK_THAT(on_four.out, contains("Where the time went"));
  CHECK(top_nodes(on_four).size() == 10);
  CHECK(top_nodes(on_four) == top_nodes(run_pagerank(1, {"", "3"})));
  CHECK(run_process({program("pagerank"), "edges", "many"}).code == 2);
}
