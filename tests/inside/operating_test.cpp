#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace rondo::test {
namespace {

struct OperatedJob {
  OperatedJob(int ranks, const char* mode, const char* transport = "shm")
      : launcher({program("rondo"), "run", "-n", std::to_string(ranks), "--keep-going",
                  "--transport", transport, program("operated_rank"), mode},
                 options()) {}

  ProcessOptions options(const std::string& secret = "") const {
    return {.environment = {{"TMPDIR", folder.path()}, {"RONDO_SECRET", secret}},
            .folder = folder.path()};
  }
  Finished top(std::vector<std::string> words, const std::string& secret = "") const {
    words.insert(words.begin(), {program("rondo"), "top"});
    return run_process(words, options(secret));
  }
  /// Gives the rest of the line.
  std::string await(const std::string& text) const {
    REQUIRE(eventually(
        [&] { return (launcher.out() + launcher.err()).find(text) != std::string::npos; }));
    const std::string all = launcher.out() + launcher.err();
    return lines_of(all.substr(all.find(text) + text.size())).at(0);
  }
  std::vector<std::filesystem::path> files() const {
    const std::filesystem::directory_iterator all(folder / ("rondo-" + std::to_string(geteuid())));
    return {begin(all), end(all)};
  }

  TemporaryFolder folder;
  Process launcher;
};

}  // namespace

TEST_CASE("rondo top finds a job, names its straggler, and ends with it") {
  OperatedJob job(4, "straggle", GENERATE("shm", "tcp"));
  for (const char* rank : {"0", "1", "2", "3"})
    job.await(std::string("rank ") + rank + " is ready");
  Finished view;
  // On a loaded machine any rank may be late for a moment.
  CHECK(eventually([&] {
    view = job.top({"--count", "1", "--interval", "0.5"});
    return view.out.starts_with("Rank 2 is the straggler");
  }));
  CHECK(view.code == 0);
  CHECK(lines_of(view.out).size() == 2 + 4 + 1);
  CHECK_THAT(view.out, !contains("\x1b"));
  CHECK_THAT(job.top({"--metrics", "--interval", "60"}).out,
             contains("# TYPE rondo_mailbox_messages gauge\n") &&
                 contains("rondo_answers{rank=\"3\"} 1\n") &&
                 contains("rondo_mailbox_messages{name=\"\x1b[2J\\\"odd\\\"\\n\",rank=\"3\",type="
                          "\"Clerk\"} 3\n"));

  Process watcher({program("rondo"), "top", "--interval", "0.1"}, job.options());
  REQUIRE(eventually([&] { return !watcher.out().empty(); }));
  job.folder.write("go", "");
  CHECK(job.launcher.wait().code == 0);
  CHECK(watcher.wait().out.ends_with("The job has ended.\n"));
  CHECK(job.files().empty());
  CHECK_THAT(job.top({}).err, contains("no job of yours has left a file"));
}

TEST_CASE("a watcher must prove the secret, and its key lets nobody join") {
  const TemporaryFolder elsewhere;
  OperatedJob job(3, "straggle");
  job.await("rank 2 is ready");
  const auto file = nlohmann::json::parse(read_file(job.files().at(0)));
  CHECK(!file.contains("secret"));
  const std::string address = file["address"];
  CHECK(job.top({address, "--metrics"}).code == 0);
  const Finished wrong = job.top({address, "--metrics"}, "another");
  CHECK(wrong.code == 1);
  CHECK(wrong.out.empty());
  CHECK_THAT(wrong.err, contains("no member of a job with this RONDO_SECRET"));
  CHECK_THAT(run_process({program("rondo"), "top", address},
                         {.environment = {{"TMPDIR", elsewhere.path()}}})
                 .err,
             contains("set RONDO_SECRET"));
  CHECK_THAT(run_process({program("rondo"), "run", "-n", "1", "--join", "true"}, job.options()).err,
             contains("no job of yours that admits newcomers"));
}

TEST_CASE("a handler that blocks the loop is named while it does, but other code is not") {
  OperatedJob job(3, "dawdle");
  job.await("warning: Clerk's handler of Dawdle has blocked the loop");
  job.await("warning: Clerk's handler of DawdleLater has blocked the loop");
  job.launcher.signal(SIGQUIT);
  CHECK(job.await("  rank 2  does not answer: ") == "it is computing, blocked or stopped");
  CHECK(job.await("  rank 0  does not answer: ").starts_with("Clerk's handler of Dawdle has"));
  job.folder.write("go", "");
  const Finished ended = job.launcher.wait();
  CHECK(ended.code == 0);
  CHECK(lines_of(ended.err).size() == 2 + 4);
}

TEST_CASE("SIGTERM lets a rank's actors finish, and the others hear why it has ended") {
  OperatedJob job(2, "serve");
  kill(std::stoi(job.await("is process ")), SIGTERM);
  job.folder.write("work", "");
  const Finished ended = job.launcher.wait();
  CHECK(ended.code == 128 + SIGTERM);
  CHECK_THAT(ended.out, contains("rank 1 stops after 3\n") &&
                            contains("rank 1 failed: it was ended by SIGTERM"));
}

TEST_CASE("SIGTERM does not wait long for an actor that keeps itself busy") {
  OperatedJob job(1, "tick");
  CHECK(std::stoi(job.await("stops after ")) < 250);  // The launcher's grace would allow 300.
  CHECK(job.launcher.wait().code == 128 + SIGTERM);
}

TEST_CASE("a second SIGTERM ends a rank at once") {
  OperatedJob job(2, "block");
  const pid_t rank = std::stoi(job.await("is process "));
  REQUIRE(eventually([&] { return kill(rank, SIGTERM) != 0; }));
  const Finished ended = job.launcher.wait();
  CHECK_THAT(ended.err, contains("rank 1 was killed by SIGTERM"));
  CHECK_THAT(ended.out, !contains("stops after"));
}

}  // namespace rondo::test
