#include <rondo/partition/graph/store/staging.hpp>

#include <sys/resource.h>

#include <csignal>
#include <set>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;
using rondo::graph::detail::StagedFolder;

namespace {

using Entries = std::set<std::string>;

Entries entries_of(const std::filesystem::path& folder) {
  Entries names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.insert(entry.path().filename());
  }
  return names;
}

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
  CHECK(manifest ==
        R"({"format":"rondo-graph","format_version":1,"parts":3,"num_nodes":2,"num_edges":3,)"
        R"("by":"dst","name_dtype":"<U2","node_bounds":[1,2,2],"edge_bounds":[2,3,3]})");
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

  {
    StagedFolder staged(folder / "late");
    folder.write("late/file", "mine");
    CHECK_THROWS_WITH(staged.publish(), contains("cannot move the finished folder"));
  }
  for (const char* file : {"file", "full/file", "late/file"}) {
    CHECK(read_file(folder / file) == "mine");
  }
  CHECK(entries_of(folder.path()) == Entries{"empty", "file", "full", "late"});
}

TEST_CASE("a second writer to a folder is refused, and leaves the first alone") {
  const TemporaryFolder folder;
  StagedFolder first(folder / "out");
  CHECK_THAT(partition_text("1 2\n", {.ranks = 2, .folder = folder / "out"}).error,
             contains("another job is writing it"));
  first.publish();
  CHECK(std::filesystem::is_directory(folder / "out"));
}

TEST_CASE("what a killed job left behind is cleared by the next") {
  const TemporaryFolder folder;
  folder.write(".out.rondo-partial/lock", "");
  folder.write(".out.rondo-partial/graph/part-7/edge_index.npy", "half");
  CHECK(partition_text("1 2\n", {.folder = folder / "out"}).error == "");
  CHECK(entries_of(folder.path()) == Entries{"out"});
  CHECK(entries_of(folder / "out") == Entries{"manifest.json", "part-0"});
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
