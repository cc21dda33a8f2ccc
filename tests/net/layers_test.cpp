#include <algorithm>
#include <filesystem>
#include <set>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace rondo::test {
namespace {

/// The project's files that `file` includes, however indirectly. Paths are from its root.
void add_includes(const std::string& file, std::set<std::string>& found) {
  constexpr std::string_view kStart = "#include <rondo/";
  for (const std::string& line : lines_of(read_file(RONDO_SOURCE "/" + file))) {
    if (!line.starts_with(kStart)) continue;
    const std::string included = line.substr(kStart.size(), line.find('>') - kStart.size());
    if (found.insert(included).second) add_includes(included, found);
  }
}

TEST_CASE("a folder includes only those before it, and no header includes itself") {
  using Folders = std::vector<std::string>;
  const auto [room, folders] = GENERATE(table<std::string, Folders>({
      {"runtime/", {"base", "task", "wire", "net", "join", "actor", "host", "sim"}},
      {"collectives/",
       {"kernels", "group", "shm", "algorithms", "p2p", "agreement", "actor", "elastic"}},
      {"partition/graph/", {"columns", "shuffle", "ids", "formats", "cut", "sample", "store"}},
  }));
  // A public header is at the top, and stands as high as what it includes.
  const auto level_of = [&, &room = room, &folders = folders](const std::string& file) {
    const std::size_t slash = file.find('/', room.size());
    if (!file.starts_with(room) || slash == std::string::npos) return std::ptrdiff_t{-1};
    const auto folder = std::ranges::find(folders, file.substr(room.size(), slash - room.size()));
    REQUIRE(folder != folders.end());
    return folder - folders.begin();
  };
  int checked = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(RONDO_SOURCE "/" + room)) {
    const std::string file = entry.path().lexically_relative(RONDO_SOURCE);
    if (!file.ends_with("pp") || level_of(file) < 0) continue;
    std::set<std::string> includes;
    add_includes(file, includes);
    for (const std::string& included : includes) {
      CAPTURE(file, included);
      CHECK(level_of(included) <= level_of(file));
      CHECK(included != file);
    }
    ++checked;
  }
  CHECK(checked > 20);
}

TEST_CASE("a file that joins with fmt includes the header to which fmt 11 moved that") {
  int checked = 0;
  for (const std::string room : {"runtime", "topology", "collectives", "partition", "tools",
                                 "python", "examples", "bench", "tests"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(RONDO_SOURCE "/" + room)) {
      if (!entry.path().string().ends_with("pp")) continue;
      const std::string text = read_file(entry.path());
      if (text.find("fmt::join(") == std::string::npos) continue;
      CAPTURE(entry.path());
      CHECK(text.find("#include <fmt/ranges.h>") != std::string::npos);
      ++checked;
    }
  }
  CHECK(checked > 4);
}

}  // namespace
}  // namespace rondo::test
