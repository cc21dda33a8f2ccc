#include <nlohmann/json.hpp>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "support/catch.hpp"
#include "support/process.hpp"

using namespace rondo::test;
using Lines = std::vector<std::string>;

namespace {

struct Slice {
  std::string row;
  std::string name;
  double start = 0;
  std::optional<double> end;
};
using Timeline = std::map<std::string, std::vector<Slice>>;  // By the name of the process.

/// Reads a trace as a viewer does, and requires that each row's events nest and are in order.
Timeline read_timeline(const std::string& text) {
  struct Row {
    std::string name;
    std::vector<std::size_t> open;
    double latest = 0;
  };
  Timeline timeline;
  std::map<int, std::string> processes;
  std::map<std::pair<int, int>, Row> rows;
  const auto trace = nlohmann::json::parse(text);
  for (const auto& event : trace.at("traceEvents")) {
    const int process = event.at("pid");
    const std::string phase = event.at("ph");
    if (phase == "M" && event.at("name") == "process_name") {
      processes[process] = event.at("args").at("name");
      continue;
    }
    Row& row = rows[{process, event.at("tid")}];
    std::vector<Slice>& slices = timeline[processes.at(process)];
    const double moment = event.at("ts");
    if (moment < std::exchange(row.latest, moment)) FAIL("time runs backwards in " << event);
    if (phase == "M") {
      row.name = event.at("args").at("name");
    } else if (phase == "B") {
      row.open.push_back(slices.size());
      slices.push_back({row.name, event.at("name"), moment});
    } else {
      if (phase != "E" || row.open.empty()) FAIL("nothing is ended by " << event);
      slices[row.open.back()].end = moment;
      row.open.pop_back();
    }
  }
  return timeline;
}

std::vector<Slice> named(std::vector<Slice> slices, const std::string& name) {
  std::erase_if(slices, [&](const Slice& slice) { return slice.name != name; });
  return slices;
}

Lines three_ranks(const std::string& kind) {
  if (kind == "simulated") return {program("observed_rank"), kind};
  return {program("rondo"), "run", "-n", "3", "--transport", kind, program("observed_rank")};
}

ProcessOptions tracing(const TemporaryFolder& folder, const std::string& path = "trace.json") {
  return {.environment = {{"RONDO_TRACE", path}}, .folder = folder.path()};
}

}  // namespace

TEST_CASE("RONDO_TRACE gets one timeline of all ranks, in place of what the file held") {
  const Lines command = three_ranks(GENERATE("shm", "tcp", "simulated"));
  const TemporaryFolder folder;
  folder.write("trace.json", std::string(100'000, 'x'));
  for (int run = 0; run < 2; ++run) REQUIRE(run_process(command, tracing(folder)).code == 0);

  const Timeline timeline = read_timeline(read_file(folder / "trace.json"));
  REQUIRE(timeline.size() == 3);
  for (const char* rank : {"rank 0", "rank 1", "rank 2"}) {
    const std::vector<Slice>& slices = timeline.at(rank);
    CHECK(std::ranges::all_of(slices, [](const Slice& slice) { return slice.end.has_value(); }));
    CHECK(named(slices, "app").size() == 1);
    CHECK(named(slices, "allreduce(sum) of 5 float32").size() == 1);
    const std::vector<Slice> naps = named(slices, "Nap");
    REQUIRE(naps.size() == 3);
    CHECK(naps[0].end.value() - naps[0].start > 1999);
    CHECK(naps[0].row == "Sleeper \"a\"b\\c\n\t\x01 \u00e9 \ufffd{}\"");
  }
}

TEST_CASE("a trace that is written in many pieces loses nothing") {
  const TemporaryFolder folder;
  const Lines command{program("rondo"), "run", "-n", "2", program("observed_rank"), "crowd"};
  REQUIRE(run_process(command, tracing(folder)).code == 0);
  const Timeline timeline = read_timeline(read_file(folder / "trace.json"));
  CHECK(named(timeline.at("rank 0"), "Nap").size() == 10'000);
  CHECK(named(timeline.at("rank 1"), "Nap").size() == 10'000);
}

TEST_CASE("tasks of one name that run side by side keep their spans apart") {
  const TemporaryFolder folder;
  REQUIRE(run_process({program("observed_rank"), "overlap"}, tracing(folder)).code == 0);
  const std::vector<Slice> slices = read_timeline(read_file(folder / "trace.json")).at("rank 0");
  CHECK(named(slices, "short").at(0).end.value() < named(slices, "long").at(0).end.value());
}

TEST_CASE("the trace of a rank that hangs and is killed shows what it was in the middle of") {
  const TemporaryFolder folder;
  Process rank({program("observed_rank"), "stall"}, tracing(folder));
  REQUIRE(eventually([&] {
    if (rank.out().empty()) return false;
    const std::string text = read_file(folder / "trace.json");
    return text.find("\"Nap\"") != std::string::npos && text.ends_with("]}\n");
  }));
  rank.signal(SIGKILL);
  rank.wait();
  const auto naps = named(read_timeline(read_file(folder / "trace.json")).at("rank 0"), "Nap");
  REQUIRE(naps.size() == 1);
  CHECK(!naps[0].end);
}

TEST_CASE("a trace that cannot be written fails the job at its start, and names the path") {
  const Lines command = three_ranks(GENERATE("shm", "simulated"));
  const TemporaryFolder folder;
  const Finished job = run_process(command, tracing(folder, "nowhere/trace.json"));
  CHECK(job.code == 1);
  CHECK_THAT(job.err, contains("cannot write the trace ") &&
                          contains("nowhere/trace.json: No such file or directory"));
}

TEST_CASE("a trace that meets a full disk is still whole") {
  const TemporaryFolder folder;
  // A limit on a file's size cuts a write short, as a full disk does.
  const Finished job =
      run_process({"sh", "-c", R"(ulimit -f 1000 && exec "$0" crowd)", program("observed_rank")},
                  tracing(folder));
  CHECK(job.code == 0);
  CHECK_THAT(job.err, contains("tracing stops here"));
  CHECK(named(read_timeline(read_file(folder / "trace.json")).at("rank 0"), "Nap").size() > 100);
}

TEST_CASE("a trace that stops being writable costs one warning, and not the job") {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "traces");
  const Finished job =
      run_process({program("observed_rank"), "lose-trace"}, tracing(folder, "traces/trace.json"));
  CHECK(job.code == 0);
  CHECK(lines_of(job.err).size() == 1);
  CHECK_THAT(job.err, contains("warning: cannot write the trace "));
}
