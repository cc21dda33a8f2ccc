// The real programs on real graphs. The expected counts and scores are those published with the
// data, in graphs/SOURCES.md of the shared folder.
#include <rondo/partition/graph/store.hpp>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <map>
#include <sstream>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/shared_data.hpp"
#include "support/skip.hpp"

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

TEST_CASE("rondo partition gives real matrices and arrays their published counts") {
  const std::map<std::string, std::string> counts = {{"chesapeake.mtx", "39 nodes, 340 edges"},
                                                     {"west0067.mtx", "67 nodes, 294 edges"},
                                                     {"zenios.mtx", "2873 nodes, 27191 edges"},
                                                     {"cora/edges.npy", "2708 nodes, 10556 edges"}};
  for (const auto& [name, published] : counts) {
    const auto file = shared_file("graphs/" + name);
    if (!file) return;
    const TemporaryFolder folder;
    CHECK_THAT(run_partition(3, {*file, "-o", folder / "out"}).out, contains(published));
  }
}

TEST_CASE("the weights of a real table become edge features") {
  const auto file = shared_file("graphs/asoiaf-all-edges.csv");
  if (!file) return;
  const TemporaryFolder folder;
  run_partition(
      2, {*file, "-o", folder / "out", "--edge-columns", "weight", "--float32", "--parts", "5"});
  const rondo::graph::Store store(folder / "out");
  float sum = 0;
  for (int part = 0; part < 5; ++part) {
    const rondo::graph::Array weights = *store.load_part(part).edges().features;
    for (const float weight : weights.values<float>()) sum += weight;
  }
  CHECK(sum == 32'629);
}

TEST_CASE("Cora is partitioned as a heterogeneous graph, and inspected") {
  const auto features = shared_file("graphs/cora/features.npy");
  if (!features) return;
  const TemporaryFolder folder;
  std::filesystem::create_symlink(std::filesystem::path(*features).parent_path(), folder / "cora");
  const std::string description = folder.write("cora.json", R"({
    "nodes": {"paper": {"features": "cora/features.npy", "labels": "cora/classes.npy"}},
    "edges": [{"type": ["paper", "cites", "paper"], "files": "cora/edges.npy"},
              {"type": ["paper", "has", "word"], "files": ["cora/paper_word.csv"]}]})");
  const Finished job =
      run_partition(3, {description, "-o", folder / "out", "--balance", "edges", "--csr"});
  CHECK_THAT(job.out, contains("  2708 paper nodes\n  1432 word nodes\n  10556 paper,cites,paper "
                               "edges\n  49216 paper,has,word edges\n"));

  std::string rows;
  for (const char* part : {"out/part-0", "out/part-1", "out/part-2"}) {
    rows += read_file(folder / part + "/paper/node_features.npy").substr(128);
  }
  CHECK((rows == read_file(*features).substr(128)));

  const Finished inspected = run_process({program("rondo"), "inspect", folder / "out", "--verify"});
  CHECK(inspected.code == 0);
  CHECK_THAT(inspected.out, contains("features 1433 x |u1, labels <i8"));
  CHECK_THAT(inspected.out, contains("1.00 times that of edges"));
  CHECK(run_partition(2, {description, "-o", folder / "x", "--num-nodes", "5"}).code == 2);
}

TEST_CASE("rondo inspect shows each part, and fails for a damaged one") {
  const TemporaryFolder folder;
  run_partition(
      1, {folder.write("edges", "0 1\n0 2\n1 3\n3 2\n"), "-o", folder / "out", "--parts", "2"});
  std::string table = run_process({program("rondo"), "inspect", folder / "out"}).out;
  table.erase(
      std::unique(table.begin(), table.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
      table.end());
  CHECK_THAT(
      table,
      contains(
          " 0 2 3 320 1.50 2 66.7% 2\n 1 2 1 288 0.50 0 0.0% 0\n all 4 4 608 1.50 2 50.0% 2\n"));

  std::string bytes = read_file(folder / "out/part-1/node_names.npy");
  bytes.back() = 1;
  folder.write("out/part-1/node_names.npy", bytes);
  const Finished damaged = run_process({program("rondo"), "inspect", folder / "out", "--verify"});
  CHECK(damaged.code == 1);
  CHECK_THAT(damaged.err, contains("part-1/node_names.npy does not match its checksum"));
}

TEST_CASE("rondo partition takes tables of nodes, owners and supervision edges") {
  const TemporaryFolder folder;
  const std::string table =
      folder.write("nodes.csv", "x,key,y,class\n.5,c,1,7\n1.5,a,2,8\n2.5,b,3,9\n");
  const Finished job = run_partition(3, {folder.write("edges.csv", "u,v\nb,a\n"),
                                         "-o",
                                         folder / "out",
                                         "--src",
                                         "v",
                                         "--dst",
                                         "1",
                                         "--undirected",
                                         "--node-features",
                                         table,
                                         "--node-labels",
                                         table,
                                         "--label-columns",
                                         "class",
                                         "--id",
                                         "key",
                                         "--owners",
                                         folder.write("graph.part.2", "1\n1\n0\n"),
                                         "--positive-edges",
                                         folder.write("likes", "src dst\na c\n"),
                                         "--negative-edges",
                                         folder.write("hates", "# src dst\nc b\n")});
  INFO(job.err);
  REQUIRE(load_folder(folder / "out") == PlainParts{{{"c"}}, {{"a", "b"}, {1, 2}, {2, 1}}});
  const rondo::graph::Part part = rondo::graph::Store(folder / "out").load_part(1);
  CHECK(values_of<double>(*part.nodes().features) == std::vector<double>{1.5, 2, 2.5, 3});
  CHECK(part.nodes().feature_names == Words{"x", "y"});
  CHECK(values_of<std::int64_t>(*part.nodes().labels) == std::vector<std::int64_t>{8, 9});
  CHECK(values_of<std::int64_t>(part.edges(rondo::graph::Role::positive).index) ==
        std::vector<std::int64_t>{1, 0});
  CHECK(part.edges(rondo::graph::Role::negative).book.bounds() == std::vector<std::int64_t>{1, 1});
}

TEST_CASE("a job that is interrupted or killed leaves the old store as it was") {
  const TemporaryFolder folder;
  std::string lines;
  for (int i = 0; i < 20'000; ++i) lines += "a" + std::to_string(i) + " b\n";
  Words command(3000, folder.write("long", lines));  // Far more than it is given time for.
  command.insert(command.begin(),
                 {program("rondo"), "partition", "-n", "2", "-o", folder / "out", "--force"});
  const Words small = {folder.write("short", "1 2\n"), "-o", folder / "out", "--force"};

  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    // The lock of the job before goes when its last rank does.
    REQUIRE(eventually([&] { return run_partition(1, small).code == 0; }));
    CHECK_FALSE(std::filesystem::exists(folder / ".out.rondo-partial"));
    Process job(command, {.environment = {{"RONDO_PROGRESS", "1"}}});
    REQUIRE(eventually([&] { return job.err().find("rondo: reading ") != std::string::npos; }));
    CHECK_THAT(run_partition(1, small).err, contains("another job is writing it"));
    job.signal(signal);
    CHECK(job.wait().code == 128 + signal);
    CHECK(std::filesystem::exists(folder / ".out.rondo-partial") == (signal == SIGKILL));
    CHECK(load_folder(folder / "out") == partition_serially({{"1", "2"}}, 1));
  }
}

TEST_CASE("ranks that do not share the folder are refused, and so is a disk that is too small") {
  if (run_process({"unshare", "-m", "true"}).code != 0) return skip("it needs a mount namespace");
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "disk");
  const auto with_own_disk = [&](const std::string& ranks, const char* nodes) {
    return run_process({program("rondo"), "run", "-n", ranks, "unshare", "-m", "sh", "-c",
                        "mount -t tmpfs -o size=64k none \"$0\" && exec \"$@\"", folder / "disk",
                        program("rondo"), "partition", folder.write("edges", "0 1\n"), "--csr",
                        "--num-nodes", nodes, "-o", folder / "disk/out"});
  };
  CHECK(with_own_disk("1", "2").code == 0);
  CHECK_THAT(with_own_disk("2", "2").err, contains("all ranks must share that folder"));
  CHECK_THAT(with_own_disk("1", "5000").err, contains("the disk is full: part-0/csr_indptr.npy"));
}

TEST_CASE("rondo partition passes its options on") {
  const TemporaryFolder folder;
  const std::string file = folder.write("é \"edges\".txt", "0:1\n3:1\n");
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

TEST_CASE("rondo partition can give the two ends node types of their own") {
  const TemporaryFolder folder;
  const Finished job =
      run_partition(2, {folder.write("ratings.csv", "userId,movieId,rating\n1,1,4.5\n1,2,3\n"),
                        "--edge-type", "user,rates,movie", "-o", folder / "out"});
  CHECK_THAT(job.out, contains("  2 movie nodes\n  1 user nodes\n  2 user,rates,movie edges\n"));
}

TEST_CASE("gzipped real graphs read with no option") {
  const auto folder_of_graphs = shared_file("graphs/large");
  if (!folder_of_graphs) return;
  for (const auto& entry : std::filesystem::directory_iterator(*folder_of_graphs)) {
    if (entry.path().extension() != ".gz" || entry.file_size() > 1'000'000) continue;
    const TemporaryFolder folder;
    const Finished counted = run_process({"sh", "-c", "gzip -dc \"$0\" | wc -l", entry.path()});
    CHECK_THAT(run_partition(2, {entry.path(), "-o", folder / "out"}).out,
               contains(" " + lines_of(counted.out).at(0) + " edges, 2 parts"));
  }
}

TEST_CASE("further shards after an option are not taken for edges") {
  const TemporaryFolder folder;
  const Finished job = run_partition(
      2, {folder.write("edges", "1 2\n"), "--positive-edges", folder.write("pairs-0", "2 1\n"),
          folder.write("pairs-1", "1 1\n"), "-o", folder / "parts"});
  CHECK(job.code == 2);
  CHECK_THAT(job.err, contains("an option takes one file"));
}

TEST_CASE("both programs report a bad line once, and fail") {
  const TemporaryFolder folder;
  const std::string file = folder.write("in/edges.csv", "a,b\n1,2\n2,3\n3,4\n4,5\n5\n");
  for (const Finished& job :
       {run_partition(4, {file, "-o", folder / "out"}), run_pagerank(4, {file})}) {
    INFO(job.err);
    CHECK(job.code == 1);
    CHECK(occurrences(job.err, file + ":6: expected 2 columns, found 1") == 1);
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
    for (const int ranks : {1, 5}) {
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
  CHECK_THAT(on_four.out, contains("200000 nodes, 2000000 edges"));
  const auto row = [&](const std::string& method) {
    std::pair<double, double> cut_and_bytes;
    std::istringstream words(on_four.out.substr(on_four.out.find(method) + method.size()));
    (words >> cut_and_bytes.first).ignore() >> cut_and_bytes.second;
    return cut_and_bytes;
  };
  // Four parts cut three in four edges that lead anywhere: all by ranges, and a tenth at best.
  CHECK(std::abs(row("ranges").first - 75) < 2);
  CHECK(std::abs(row("mincut").first - 7.5) < 1);
  CHECK(row("mincut").second > 0);
  CHECK(row("mincut").second < row("ranges").second / 3);
  CHECK(top_nodes(on_four).size() == 10);
  CHECK(top_nodes(on_four) == top_nodes(run_pagerank(1, {"", "3"})));
  CHECK(run_process({program("pagerank"), "edges", "many"}).code == 2);
}

TEST_CASE("the halo example fetches the node after each part of a ring") {
  const Finished job = run_process({program("rondo"), "run", "-n", "3", program("halo_features")});
  Words lines = lines_of(job.out);
  std::ranges::sort(lines);
  CHECK(job.code == 0);
  CHECK(lines == Words{"part 0 needs node 4: 4 16", "part 1 needs node 8: 8 64",
                       "part 2 needs node 0: 0 0"});
}
