#include <filesystem>
#include <nlohmann/json.hpp>

#include "engine.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"

using namespace rondo::test;

namespace {

// The first operation's output skips the second, whose name tries to break out of any quotes.
const std::string kThreeSteps = R"({
  "tensors": [
    {"name": "x", "bytes": 10, "kind": "input"},
    {"name": "w1", "bytes": 900000, "kind": "constant"},
    {"name": "w2", "bytes": 900000, "kind": "constant"},
    {"name": "w3", "bytes": 900000, "kind": "constant"},
    {"name": "a", "bytes": 70000, "kind": "intermediate"},
    {"name": "b", "bytes": 30, "kind": "intermediate"},
    {"name": "y", "bytes": 4, "kind": "output"}],
  "ops": [
    {"name": "first", "inputs": ["x", "w1"], "outputs": ["a"]},
    {"name": "\"]; {é} &lt;\\", "inputs": ["a", "w2"], "outputs": ["b"]},
    {"name": "last", "inputs": ["a", "b", "w3"], "outputs": ["y"]}]})";

std::string replaced(std::string text, const std::string& old, const std::string& other) {
  return text.replace(text.find(old), old.size(), other);
}

struct Workplace {
  Finished split(std::vector<std::string> options, const std::string& graph = kThreeSteps) const {
    options.insert(options.begin(), {program("rondo"), "split", folder.write("g.JSON", graph)});
    return run_process(options, {.folder = folder.path()});
  }
  void check_refused(int code, const std::vector<std::string>& options, const std::string& graph,
                     const std::string& cause) const {
    const Finished result = split(options, graph);
    CHECK(result.code == code);
    CHECK(result.out.empty());
    CHECK_THAT(result.err, contains(cause));
  }
  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  }

  TemporaryFolder folder;
};

}  // namespace

TEST_CASE("rondo split prints a table, and writes a plan and a picture") {
  const Workplace here;
  const Finished result = here.split({"-o", "my parts/", "--memory", "1MiB"});
  REQUIRE(result.code == 0);
  CHECK_THAT(result.out, contains("  70,000      30   900,000     -  970,030") &&
                             contains("Bytes moved: 140,030. Glow's method moves 140,030.\n") &&
                             contains("proved optimal"));

  const std::string text = read_file(here.folder / "my parts/plan.json");
  CHECK(text == here.split({"--json", "--memory", "1MiB"}).out);
  const auto plan = nlohmann::json::parse(text);
  CHECK(plan["format_version"] == 1);
  CHECK(plan["parts"][0]["inputs"].dump() ==
        R"([{"bytes":10,"from":null,"name":"x","shape":null,"type":null}])");
  CHECK(plan["parts"][0]["outputs"].dump() ==
        R"([{"bytes":70000,"is_result":false,"name":"a","shape":null,"to":[1,2],"type":null}])");
  CHECK(plan["parts"][1]["operations"][0] == "\"]; {é} &lt;\\");
  CHECK_THAT(read_file(here.folder / "my parts/plan.dot"),
             contains("part0 -> part2 [label=\" a: 68.36 KiB") &&
                 contains(R"(last: \"]; {é} &amp;lt;\\"];)"));
  CHECK(here.file_count() == 2);
}

TEST_CASE("an even load is shown by its busiest part, and not beside Glow's single part") {
  // The last operation reads and makes 70,000 + 30 + 900,000 + 4 bytes.
  const Finished result = Workplace().split({"--objective", "load", "--devices", "3"});
  CHECK_THAT(result.out, contains("The busiest part's work: 970,034.") && !contains("Glow"));
}

TEST_CASE("a device's memory may be a fraction of a unit, but not of a byte") {
  const Workplace here;
  for (const char* size : {"1.5M", "1.5 MiB", "1.50mb", "1536.0K"}) {
    const auto plan = nlohmann::json::parse(here.split({"--json", "--memory", size}).out);
    CHECK(plan["parts"][0]["memory_limit"] == 1'572'864);
  }
  for (const char* size : {"1.5", "1.5B", "1.5.5M", ".", ".M", "1.5e3", "nan.", "99.5E", "-1.5M"}) {
    CAPTURE(size);
    here.check_refused(2, {std::string("--memory=") + size}, kThreeSteps, "takes a size");
  }
}

TEST_CASE("rondo split leaves an existing folder alone, and nothing behind when it fails") {
  const Workplace here;
  here.folder.write("taken/notes.txt", "mine");
  here.check_refused(1, {"-o", "taken", "--memory", "1M"}, kThreeSteps, "already exists");
  CHECK(read_file(here.folder / "taken/notes.txt") == "mine");
  here.check_refused(1, {"-o", "new", "--memory", "1K"}, kThreeSteps, "last needs 947.3 KiB");
  const Finished full = run_process(
      {"sh", "-c", R"(trap '' XFSZ; ulimit -f 1; exec "$0" split g.JSON -o new --memory 1M)",
       program("rondo")},
      {.folder = here.folder.path()});
  CHECK_THAT(full.err, contains("plan.json: File too large"));
  CHECK(here.file_count() == 2);
}

TEST_CASE("rondo split keeps a private folder private") {
  namespace fs = std::filesystem;
  const Workplace here;
  fs::create_directory(here.folder / "parts");
  fs::permissions(here.folder / "parts", fs::perms::owner_all);
  CHECK(here.split({"-o", "parts", "--memory", "1M"}).code == 0);
  CHECK(fs::status(here.folder / "parts").permissions() == fs::perms::owner_all);
  here.check_refused(1, {"--memory", "1M"}, "{\"ops\": " + std::string(100'000, '['),
                     "nested over 64");
}

TEST_CASE("a JSON graph may be saved in other ways, and a wrong one is refused with the cause") {
  const Workplace here;
  const std::vector<std::string> options = {"--memory", "1M"};
  const std::string other =
      replaced(replaced(kThreeSteps, "70000", "7e4"), "\"input\"", "\"Input\"");
  CHECK(here.split(options, "\xEF\xBB\xBF// A note.\r\n" + other).out == here.split(options).out);

  const auto check_wrong = [&](const char* old, const char* wrong, const char* cause) {
    here.check_refused(1, options, replaced(kThreeSteps, old, wrong), cause);
  };
  check_wrong("30", "-30", "tensor b: \"bytes\" must be a whole number");
  check_wrong("30", "0.5", "tensor b: \"bytes\" must be a whole number");
  check_wrong("\"bytes\": 30,", "", "tensor b: \"bytes\" is missing");
  check_wrong("\"b\"", "\"a\"", "tensor a: it is listed twice");
  check_wrong("\"input\"", "\"feed\"", "not 'feed'");
  check_wrong("[\"x\"", "[\"z\"", "operation first: there is no tensor z");
  check_wrong("[\"x\"", "[\"y\"", "a cycle through first");
  check_wrong("\"ops\"", "\"nodes\"", "g.JSON: the graph: \"ops\" is missing");
  check_wrong("{", "{\"format_version\": 2,", "format version 2, and this rondo reads only");
  check_wrong("]}]}", "", "g.JSON: parse error at line 13");
  here.check_refused(1, options, "[1]", "\"tensors\" is missing");
}

TEST_CASE("wrong usage of rondo split exits with 2") {
  const Workplace here;
  here.check_refused(2, {}, kThreeSteps, "give --memory SIZE");
  here.check_refused(2, {"--memory", "lots"}, kThreeSteps, "--memory takes a size");
  here.check_refused(2, {"--memory", "1M", "--dim", "8"}, kThreeSteps, "such as batch=8");
  here.check_refused(2, {"--memory", "1M", "--dim", "n=8"}, kThreeSteps, "only for ONNX");
  here.check_refused(2, {"--memory", "1M", "--shape", "x=2x"}, kThreeSteps, "not 'x=2x'");
  here.check_refused(2, {"--objective", "load"}, kThreeSteps, "add --devices N");
}

TEST_CASE("rondo itself holds no ONNX, and says so when the splitter is not beside it") {
  const Workplace here;
  CHECK_THAT(run_process({"ldd", program("rondo")}).out,
             contains("libc.so") && !contains("libonnx") && !contains("libprotobuf"));
  std::filesystem::copy(program("rondo"), here.folder / "rondo");
  const Finished result = run_process({here.folder / "rondo", "split", "m.onnx", "--memory", "1M"});
  CHECK(result.code == 1);
  CHECK_THAT(result.err, contains("rondo-split is missing"));
}

TEST_CASE("a file that is not ONNX is refused, and a build without ONNX says so") {
  const Workplace here;
  const Finished result = run_process(
      {program("rondo"), "split", here.folder.write("m.onnx", kThreeSteps), "--memory", "1M"});
  CHECK(result.code == 1);
  CHECK_THAT(result.err, contains(HAS_ONNX ? "not an ONNX model" : "built without ONNX"));
}

TEST_CASE("the C++ example says so when a model is no decoder") {
  if (!HAS_EXAMPLES) return skip("the examples are not built");
  if (lacks_engine()) return;
  // tests/python has it continue a text.
  const Finished job = run_process({program("next_tokens"), HERE "/version_1/parts", "1", "1"});
  CHECK(job.code == 1);
  CHECK_THAT(job.err, contains("the state 'past.*' is no input"));
}

TEST_CASE("a plan of version 1 is still written") {
  if (!HAS_EXAMPLES) return skip("the examples are not built");
  const std::string version_1 = HERE "/version_1";

  const TemporaryFolder folder;
  const Finished made =
      run_process({program("make_plan"), version_1 + "/graph.json", folder / "parts", "1"});
  CHECK_THAT(made.out, contains("Bytes moved: 256."));
  const std::string then = read_file(version_1 + "/plan.json");
  const auto now = nlohmann::json::parse(read_file(folder / "parts/plan.json"));
  for (const auto& change : nlohmann::json::diff(nlohmann::json::parse(then), now)) {
    INFO(change.dump());
    CHECK(change["op"] == "add");
  }
  CHECK_THAT(run_process({program("rondo"), "infer", version_1}).err,
             contains("from a JSON graph"));
}
