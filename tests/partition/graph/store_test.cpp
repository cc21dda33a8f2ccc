#include <rondo/partition/graph/store.hpp>

#include <sys/resource.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;

namespace {

/// While it lives, writing past `bytes` in any file fails, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit before_{};
  void (*handler_)(int);
};

}  // namespace

TEST_CASE("a folder holds a manifest and two arrays a part, even for an empty part") {
  const TemporaryFolder folder;
  const std::string out = folder / "new/parts";
  const Outcome outcome = partition_text(
      "a bc\nbc a\na a\n",
      {.ranks = 3, .options = {.by = rondo::graph::End::destination}, .folder = out + "/"});

  CHECK(outcome.parts == PlainParts{{{"a"}, {1, 0}, {0, 0}}, {{"bc"}, {0}, {1}}, {}});
  CHECK(entries_of(folder / "new") == Entries{"parts"});
  CHECK(entries_of(out) == Entries{"manifest.json", "part-0", "part-1", "part-2"});
  CHECK(entries_of(out + "/part-2") == Entries{"edge_index.npy", "node_names.npy"});
  std::string manifest = read_file(out + "/manifest.json");
  std::erase_if(manifest, [](char c) { return c == ' ' || c == '\n'; });
  for (const char* field :
       {R"("format":"rondo-graph","format_version":1,)", R"("parts":3)", R"("by":"dst")",
        R"("num_edges":3,"num_nodes":2)", R"("node_bounds":[1,2,2])", R"("edge_bounds":[2,3,3])",
        R"("part-1/edge_index.npy":{"bytes":144,"xxh3":")"}) {
    CHECK_THAT(manifest, contains(field));
  }
}

TEST_CASE("nothing that is already there is overwritten, but an empty folder is filled") {
  const TemporaryFolder folder;
  folder.write("file", "mine");
  folder.write("full/file", "mine");
  for (const std::string taken : {"file", "full"}) {
    CHECK_THAT(partition_text("1 2\n", {.ranks = 2, .folder = folder / taken}).error,
               contains(taken + ": it already exists"));
  }
  CHECK_THAT(partition_text("1 2\n", {.ranks = 2, .folder = folder / "file/below"}).error,
             contains("cannot write"));

  std::filesystem::create_directory(folder / "empty");
  CHECK(partition_text("1 2\n", {.ranks = 2, .folder = folder / "empty"}).parts.size() == 2);

  for (const char* file : {"file", "full/file"}) {
    CHECK(read_file(folder / file) == "mine");
  }
  CHECK(entries_of(folder.path()) == Entries{"empty", "file", "full"});
}

TEST_CASE("force replaces a store only with a whole one, and never what holds an input") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const Setting force{.ranks = 2, .options = {.force = true}, .folder = folder / "out"};
  const Outcome old = partition_text("1 2\n2 3\n", {.ranks = 3, .folder = folder / "out"});
  CHECK_THAT(partition_text("4 5\n", {.folder = folder / "out"}).error,
             contains("--force replaces it"));
  CHECK_THAT(partition_text("4 5\n6\n", force).error, contains("edges:2"));

  const std::string inside = folder.write("out/mine/edges", "4 5\n");
  fs::create_symlink(inside, folder / "link-to-inside");
  fs::create_symlink(folder.write("outside", "4 5\n"), folder / "out/link-to-outside");
  for (const char* input :
       {"out/mine/edges", "link-to-inside", "out/link-to-outside", "out/part-0/edge_index.npy"}) {
    CHECK_THAT(partition_files({folder / input}, force).error, contains("it holds the input"));
  }
  CHECK(load_folder(folder / "out") == old.parts);

  CHECK(partition_files({folder / "outside"}, force).parts == partition_serially({{"4", "5"}}, 2));
  CHECK(entries_of(folder / "out") == Entries{"manifest.json", "part-0", "part-1"});
  CHECK(entries_of(folder.path()) == Entries{"link-to-inside", "out", "outside"});
  CHECK(old.whole[1].edges().destinations()[0] == 2);  // What was mapped is still there.

  folder.write("other/manifest.json", R"({"format": "another"})");
  CHECK_THAT(
      partition_text("4 5\n", {.options = {.force = true}, .folder = folder / "other"}).error,
      contains("--force replaces only a store"));
}

TEST_CASE("a store counts cut edges, and names what is damaged") {
  using rondo::graph::Store;
  const TemporaryFolder folder;
  const std::string out = folder / "out";
  partition_text("0 1\n0 2\n1 3\n3 2\n", {.ranks = 2, .folder = out});
  const Store store(out);
  const rondo::graph::PartStatistics sizes = store.statistics(0);
  CHECK(std::vector{sizes.nodes, sizes.edges, sizes.cut_edges} ==
        std::vector<std::int64_t>{2, 3, 2});
  CHECK(sizes.bytes == 128 + 3 * 16 + 128 + 2 * 8);
  CHECK(store.statistics(1).cut_edges == 0);
  CHECK(store.verify(0).empty());
  CHECK_THROWS_WITH(store.load_part(2), contains("no part 2"));

  std::string bytes = read_file(out + "/part-0/edge_index.npy");
  bytes[130] ^= 1;
  folder.write("out/part-0/edge_index.npy", bytes);
  std::filesystem::remove(out + "/part-0/node_names.npy");
  const std::vector<std::string> faults = store.verify(0);
  REQUIRE(faults.size() == 2);
  CHECK(faults[0] == out + "/part-0/edge_index.npy does not match its checksum");
  CHECK_THAT(faults[1], contains("node_names.npy: No such file"));
  std::filesystem::resize_file(out + "/part-1/edge_index.npy", 136);
  CHECK_THROWS_WITH(store.load_part(1), contains("has 136 bytes, but was written with 144"));

  std::string manifest = read_file(out + "/manifest.json");
  folder.write("out/manifest.json", manifest.substr(0, 200));
  CHECK_THROWS_WITH(Store(out), contains("cannot use " + out + "/manifest.json"));
  manifest[manifest.find("\"format_version\": 1") + 18] = '2';
  folder.write("out/manifest.json", manifest);
  CHECK_THROWS_WITH(Store(out), contains("format version 2"));
  CHECK_THROWS_WITH(Store(folder.path()), contains("is not a partitioned graph"));
}

TEST_CASE("a store that is replaced gives nothing more, and never parts of both") {
  const TemporaryFolder folder;
  const Setting force{.options = {.force = true}, .folder = folder / "out"};
  partition_text("1 2 5\n", force);
  const rondo::graph::Store store(folder / "out");
  CHECK_FALSE(store.replaced());
  partition_text("3 4 6\n", force);  // Its files have the same sizes.
  CHECK(store.replaced());
  CHECK_THROWS_WITH(store.load_part(0), contains("was replaced"));
  CHECK_THAT(store.verify(0).at(0), contains("was replaced"));
}

TEST_CASE("a manifest that leaves out an array, or is nested without end, is refused") {
  using rondo::graph::Store;
  const int parts = GENERATE(1, 2);
  const TemporaryFolder folder;
  partition_text("1 2 5\n2 1 6\n", {.ranks = parts, .folder = folder / "out"});
  auto manifest = nlohmann::json::parse(read_file(folder / "out/manifest.json"));
  manifest["files"].erase("part-0/edge_features.npy");
  folder.write("out/manifest.json", manifest.dump());
  if (parts == 2) std::filesystem::remove(folder / "out/part-0/edge_features.npy");
  CHECK_THAT(Store(folder / "out").verify(0).at(0), contains("edge_features.npy is left out"));
  CHECK_THROWS_WITH(Store(folder / "out").load_part(0), contains("is left out"));

  const std::string deep = R"({"format": "rondo-graph", "format_version": )" +
                           std::string(100'000, '[') + std::string(100'000, ']') + "}";
  folder.write("out/manifest.json", deep);
  CHECK_THROWS_WITH(Store(folder / "out"), contains("nested over 64 deep"));
  CHECK_THAT(partition_input(rondo::graph::Input::described(folder.write("g.json", deep))).error,
             contains("nested over 64 deep"));
}

TEST_CASE("an absurd count, or a scratch folder that is not there, is refused at the start") {
  const TemporaryFolder folder;
  const std::string absent = folder / "absent";
  CHECK_THAT(
      partition_text("0 1\n", {.ranks = 2, .num_nodes = INT64_MAX, .folder = folder / "out"}).error,
      contains("9223372036854775807 nodes are too many"));
  CHECK_THAT(
      partition_text("0 1\n", {.options = {.scratch = absent}, .folder = folder / "out"}).error,
      contains("cannot create a scratch file in " + absent));
  CHECK(entries_of(folder.path()).empty());
}

TEST_CASE("a bad line leaves no folder") {
  const TemporaryFolder folder;
  CHECK_THAT(partition_text("1 2\n2 3\n3\n", {.ranks = 3, .folder = folder / "out"}).error,
             contains("edges:3"));
  CHECK(entries_of(folder.path()).empty());
}

TEST_CASE("a disk that fills up in any pass fails every rank and leaves no folder") {
  const std::string prefix = GENERATE("", "name");
  const TemporaryFolder inputs;
  NamedEdges edges;
  for (int i = 0; i < 600; ++i) edges.emplace_back(prefix + "0", prefix + std::to_string(i));
  const std::string file = inputs.write("edges", as_text(edges));

  // Every size at which some file stops fitting, up to the largest: all edges, in part 0.
  for (rlim_t room = 100; room < 600 * 16; room += 700) {
    const TemporaryFolder folder;
    Outcome outcome;
    {
      const FileSizeLimit limit(room);
      outcome = partition_files({file}, {.ranks = 3, .seed = room, .folder = folder / "out"});
    }
    CHECK_THAT(outcome.error, contains("File too large"));
    CHECK(entries_of(folder.path()).empty());
  }
}

TEST_CASE("a rank that stops while edges are on their way is named after the job's timeout") {
  NamedEdges edges;
  for (int i = 0; i < 300; ++i) edges.emplace_back(std::to_string(i), std::to_string(i * 7 % 300));
  const TemporaryFolder folder;
  const std::string path = folder.write("edges", as_text(edges));
  int in_messages = 0;
  for (int percent = 5; percent <= 80; percent += 5) {
    INFO(percent << "% of the way");
    const auto error = partition_with_a_pause(path, percent / 100.0);
    REQUIRE(error.has_value());
    CHECK_THAT(error->what(), contains("rank 1"));
    in_messages +=
        std::string_view(error->what()).find("late in partitioning") != std::string::npos;
  }
  CHECK(in_messages > 0);
}

TEST_CASE("a rank that dies at any moment is named, and leaves the folder whole or absent") {
  const NamedEdges edges = {{"a", "b"}, {"b", "c"}, {"c", "d"}, {"d", "a"}, {"a", "c"}, {"e", "a"}};
  int absent = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    const TemporaryFolder folder;
    const auto error =
        partition_with_a_death(folder.write("edges", as_text(edges)), folder / "out", seed);
    if (error) {
      INFO(error->what());
      CHECK(error->code() == rondo::Code::rank_lost);
      CHECK(error->ranks() == std::vector{static_cast<int>(seed % 3)});
    }
    if (std::filesystem::exists(folder / "out")) {
      CHECK(load_folder(folder / "out") == partition_serially(edges, 3));
      CHECK(entries_of(folder / "out").contains("manifest.json"));
    } else {
      CHECK(error.has_value());
      ++absent;
    }
  }
  CHECK(absent > 30);
}
