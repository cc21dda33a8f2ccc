// Holds the README and docs/ to the code.
#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <string_view>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace manual {
namespace {

namespace fs = std::filesystem;
using rondo::test::lines_of;
using rondo::test::read_file;
using Texts = std::vector<std::string>;

const fs::path kCheckout = CHECKOUT;

std::vector<fs::path> files_under(const fs::path& folder, const std::set<fs::path>& extensions) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (extensions.contains(file.extension())) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

/// Each stretch of `text` that lies between an `open` and the next `close`.
Texts between(const std::string& text, std::string_view open, std::string_view close) {
  Texts found;
  for (std::size_t at = text.find(open); at != std::string::npos; at = text.find(open, at)) {
    at += open.size();
    const std::size_t end = text.find(close, at);
    found.push_back(text.substr(at, end - at));
    at = end == std::string::npos ? end : end + close.size();
  }
  return found;
}

/// With a newline before and after each line, so that a search finds only whole lines.
std::string unindented(const std::string& text) {
  std::string result = "\n";
  for (const std::string& line : lines_of(text)) {
    result += line.substr(std::min(line.find_first_not_of(' '), line.size())) + '\n';
  }
  return result;
}

struct Page {
  explicit Page(const fs::path& file) {
    std::string* block = &prose;
    std::string other_code;
    for (const std::string& line : lines_of(unindented(read_file(file)))) {
      if (!line.starts_with("```")) {
        *block += line + '\n';
      } else if (block != &prose) {
        block = &prose;
      } else {
        block = line == "```cpp" || line == "```c++" ? &cpp.emplace_back() : &other_code;
      }
    }
  }

  /// As GitHub makes them of headings.
  bool has_anchor(const std::string& wanted) const {
    return std::ranges::any_of(lines_of(prose), [&](const std::string& line) {
      if (!line.starts_with('#')) return false;
      std::string anchor;
      for (const unsigned char letter : line.substr(line.find(' ') + 1)) {
        if (letter == ' ' || letter == '-') anchor += '-';
        if (std::isalnum(letter) || letter == '_') anchor += std::tolower(letter);
      }
      return anchor == wanted;
    });
  }

  std::string prose;
  Texts cpp;
};

std::vector<fs::path> pages_of(const fs::path& root) {
  std::vector<fs::path> pages = files_under(root / "docs", {".md"});
  for (const fs::path& file : fs::directory_iterator(root)) {
    if (file.extension() == ".md") pages.push_back(file);
  }
  return pages;
}

/// The blocks of C++ that are no excerpt of an example that a test runs.
Texts untested_code(const fs::path& root) {
  std::string tests;
  for (const fs::path& file : files_under(root / "tests", {".cpp"})) tests += read_file(file);
  std::string tested;
  for (const fs::path& file : files_under(root / "examples", {".cpp"})) {
    const std::string name = "(\"" + file.stem().string() + '"';
    if (tests.find("program" + name) != std::string::npos ||
        tests.find("output_of" + name) != std::string::npos) {
      tested += unindented(read_file(file)) + "```";  // No block runs on into the next file.
    }
  }
  Texts untested;
  for (const fs::path& page : pages_of(root)) {
    for (const std::string& block : Page(page).cpp) {
      if (tested.find(unindented(block)) != std::string::npos) continue;
      untested.push_back(page.filename().string() + ": " + block);
    }
  }
  return untested;
}

Texts broken_links(const fs::path& root) {
  Texts broken;
  for (const fs::path& page : pages_of(root)) {
    std::string text = Page(page).prose;
    for (const std::string& code : between(text, "`", "`")) {
      text.erase(text.find('`'), code.size() + 2);
    }
    for (const std::string& link : between(text, "](", ")")) {
      if (link.find("://") != std::string::npos) continue;
      const std::size_t hash = link.find('#');
      const fs::path target = hash == 0 ? page : page.parent_path() / link.substr(0, hash);
      if (!fs::exists(target) ||
          (hash != std::string::npos && !Page(target).has_anchor(link.substr(hash + 1)))) {
        broken.push_back(page.filename().string() + ": " + link);
      }
    }
  }
  return broken;
}

/// The lines within the braces of a type that a header defines.
Texts body_of(const std::string& header, const std::string& opening) {
  return lines_of(unindented(between(read_file(kCheckout / header), opening, "\n};").at(0)));
}

std::set<std::string> fields_of(const std::string& header, const std::string& type) {
  std::set<std::string> fields;
  for (const std::string& line : body_of(header, "struct " + type + " {")) {
    if (line.empty() || line.starts_with("//")) continue;
    const std::string declaration =
        line.substr(0, std::min(line.find(" ="), line.find_first_of("{;")));
    fields.insert(declaration.substr(declaration.rfind(' ') + 1));
  }
  return fields;
}

/// What the table under a heading of a page names in one column, counted from 0.
std::set<std::string> listed(const std::string& file, const std::string& heading, int column) {
  const std::string page = Page(kCheckout / "docs" / file).prose;
  std::set<std::string> names;
  for (std::string row : lines_of(between(page, "\n## " + heading + '\n', "\n## ").at(0))) {
    if (!row.starts_with('|')) continue;
    for (int i = 0; i <= column; ++i) row.erase(0, row.find('|') + 1);
    const Texts cell = between(row.substr(0, row.find('|')), "`", "`");
    names.insert(cell.begin(), cell.end());
  }
  return names;
}

}  // namespace

TEST_CASE("the manual's C++ comes from examples that the tests run") {
  CHECK(untested_code(kCheckout) == Texts{});
}

TEST_CASE("the manual's links lead to files and headings") {
  CHECK(broken_links(kCheckout) == Texts{});
}

TEST_CASE("the README leads to every page") {
  const std::string readme = read_file(kCheckout / "README.md");
  for (const fs::path& page : files_under(kCheckout / "docs", {".md"})) {
    CHECK_THAT(readme, contains("](docs/" + page.filename().string() + ')'));
  }
}

TEST_CASE("code that has drifted from its example, and a link that leads nowhere, are found") {
  const rondo::test::TemporaryFolder root;
  root.write("examples/tried.cpp", "int main() {\n  int a;\n  int b;\n  int c;\n}\n");
  root.write("examples/untried.cpp", "int d;\n");
  root.write("tests/test.cpp", "run_process({program(\"tried\")});\n");
  root.write("README.md", "[a](docs/page.md#on-g-12) [b](docs/page.md#on-g) [c](page.md)\n");
  root.write("docs/page.md",
             "## On `g++` 12\n"
             "[d](#on-g-12) [e](#comment) [f](https://example.com) `[&](int)`\n"
             "```cpp\nint a;\nint b;\n```\n"
             "```cpp\nint a;\nint c;\n```\n"
             "```cpp\nnt a;\n```\n"
             "  ```cpp\n  int d;\n  ```\n"
             "```sh\n# comment\n```\n");
  CHECK(untested_code(root.path()) ==
        Texts{"page.md: int a;\nint c;\n", "page.md: nt a;\n", "page.md: int d;\n"});
  CHECK(broken_links(root.path()) ==
        Texts{"page.md: #comment", "README.md: docs/page.md#on-g", "README.md: page.md"});
}

TEST_CASE("the manual lists just the variables that the code names") {
  std::set<std::string> named;
  for (const char* room : {"runtime", "topology", "collectives", "partition", "tools", "python"}) {
    for (const fs::path& file : files_under(kCheckout / room, {".cpp", ".hpp", ".py"})) {
      for (const std::string& rest : between(read_file(file), "\"RONDO_", "\"")) {
        if (rest.find(' ') == std::string::npos) named.insert("RONDO_" + rest);
      }
    }
  }
  CHECK(listed("reference-settings.md", "Settings", 0) == named);
}

TEST_CASE("the manual lists just the fields of each struct of options") {
  const std::string page = "reference-settings.md";
  CHECK(listed(page, "Settings", 1) == fields_of("runtime/options.hpp", "Options"));
  CHECK(listed(page, "Actor options", 0) == fields_of("runtime/actor_options.hpp", "ActorOptions"));
  CHECK(listed(page, "Elastic options", 0) ==
        fields_of("collectives/elastic_options.hpp", "ElasticOptions"));
  CHECK(listed(page, "Simulation options", 0) == fields_of("runtime/simulate.hpp", "SimOptions"));
}

TEST_CASE("the manual lists just the codes of errors") {
  std::set<std::string> codes;
  for (const std::string& line : body_of("runtime/error.hpp", "enum class Code : std::uint8_t {")) {
    if (!line.empty() && !line.starts_with("//")) codes.insert(line.substr(0, line.find(' ')));
  }
  CHECK(listed("reference-errors.md", "Errors", 0) == codes);
}

}  // namespace manual
