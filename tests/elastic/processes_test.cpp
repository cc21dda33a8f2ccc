#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cluster/hosts.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace {

/// Launchers and ranks of one elastic job, which runs until it is told to stop.
class Stage {
 public:
  Process& start(Words command, Environment environment = {}, const std::string& min_size = "1") {
    environment.emplace("TMPDIR", folder / "");
    command.insert(command.end(), {program("elastic_rank"), folder / "stop", min_size});
    return *processes_.emplace_back(
        std::make_unique<Process>(command, ProcessOptions{environment}));
  }
  Process& launch(Words options, const Environment& environment = {},
                  const std::string& min_size = "1") {
    options.insert(options.begin(), {program("rondo"), "run"});
    return start(options, environment, min_size);
  }

  std::string output() const {
    std::string text;
    for (const auto& process : processes_) text += process->out() + process->err();
    return text;
  }
  void await(const std::string& text) const {
    const bool has_come = eventually([&] { return output().find(text) != std::string::npos; });
    INFO("waiting for '" << text << "' in:\n" << output());
    REQUIRE(has_come);
  }
  void signal(int rank, int number) const {
    const std::string start = fmt::format("rank {} is process ", rank);
    await(start);
    const std::string text = output();
    kill(std::stoi(text.substr(text.find(start) + start.size())), number);
  }
  void stop() const { folder.write("stop", ""); }
  std::filesystem::path job_files() const { return folder / fmt::format("rondo-{}", geteuid()); }

  TemporaryFolder folder;

 private:
  std::vector<std::unique_ptr<Process>> processes_;
};

TEST_CASE("ranks that are killed, leave or hang are replaced, on every transport") {
  const Environment transport = GENERATE(from_range(real_transports()));
  CAPTURE(transport);
  Stage stage;
  Process& job = stage.launch({"-n", "3", "--replace", "3", "--nodes",
                               transport.at("RONDO_TRANSPORT") == "shm" ? "0,0,0" : "0,0,1"},
                              transport);
  stage.signal(0, SIGKILL);
  stage.await("among 1 2 3.");
  stage.signal(2, SIGTERM);
  stage.await("among 1 3 4.");
  stage.signal(1, SIGSTOP);
  stage.await("among 3 4 5.");
  stage.stop();
  const Finished end = job.wait();
  CHECK(end.code == 0);
  CHECK_THAT(end.out, contains("rank 3 has finished") && contains("rank 5 has finished"));
  CHECK_THAT(end.err, contains("rank 0 was killed by SIGKILL (Killed); starting a replacement") &&
                          contains("rank 2 has left the job on SIGTERM; starting") &&
                          contains("rank 1 was stuck, and was evicted by the others; starting"));
  CHECK(std::filesystem::is_empty(stage.job_files()));
}

TEST_CASE("a death that is not made good gives the launcher its exit code") {
  Stage stage;
  Process& job = stage.launch({"-n", "4", "--replace", "1"});
  stage.signal(0, SIGKILL);
  stage.await("among 1 2 3 4.");
  stage.signal(4, SIGKILL);
  stage.await("rank 4 was killed by SIGKILL (Killed); the others go on");
  stage.stop();
  const Finished end = job.wait();
  CHECK(end.code == 128 + SIGKILL);
  CHECK(lines_of(end.err).back() == "rondo: rank 4 was killed by SIGKILL (Killed)");

  const Finished plain = run_process(
      {program("rondo"), "run", "-n", "2", "--replace", "1", "sh", "-c", "exit $RONDO_RANK"});
  CHECK(plain.code == 1);
  CHECK_THAT(plain.err, contains("nothing was replaced"));
}

TEST_CASE("a replacement that is still starting when the job finishes is no failure") {
  Stage stage;
  Process& job = stage.launch({"-n", "3", "--replace", "1", "sh", "-c",
                               R"([ "$RONDO_RANK" ] || exec sleep 500; exec "$@")", "sh"});
  stage.signal(1, SIGKILL);
  stage.await("among 0 2.");
  stage.stop();
  CHECK(job.wait().code == 0);
}

TEST_CASE(
    "one of two ranks can leave on SIGTERM, but a job that is told to end has not succeeded") {
  const bool is_stopped = GENERATE(false, true);
  Stage stage;
  Process& job = stage.launch({"-n", "2"});
  stage.signal(0, SIGTERM);
  stage.await("among 1.");
  is_stopped ? job.signal(SIGTERM) : stage.stop();
  CHECK(job.wait().code == (is_stopped ? 128 + SIGTERM : 0));
}

TEST_CASE("ranks whose launcher is interrupted leave, and the job that they had joined goes on") {
  Stage stage;
  Process& first = stage.launch({"-n", "1"});
  stage.await("among 0.");
  Process& second = stage.launch({"-n", "2", "--join"});
  stage.await("among 0 1 2.");
  stage.signal(1, SIGINT);  // As a terminal would.
  second.signal(SIGINT);
  CHECK_THAT(second.wait().err, contains("left the job on SIGTERM"));
  stage.stop();
  CHECK_THAT(first.wait().out, contains("rank 0 has finished"));
}

TEST_CASE("ranks join by the job's private file, even once its first launcher is gone") {
  namespace fs = std::filesystem;
  Stage stage;
  CHECK_THAT(stage.launch({"-n", "1", "--join"}).wait().err, contains("no job of yours"));
  Process& first = stage.launch({"-n", "1"}, {}, "3");
  stage.await("it has 1 of the 3 ranks that min_size asks for");
  CHECK(fs::status(stage.job_files()).permissions() == fs::perms::owner_all);
  const fs::path file = fs::directory_iterator(stage.job_files())->path();
  CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  const std::string address = nlohmann::json::parse(read_file(file)).at("address");

  const Finished stranger =
      stage.launch({"-n", "1", "--join", address}, {{"RONDO_SECRET", "wrong"}}).wait();
  CHECK(stranger.code == 1);
  CHECK_THAT(stranger.err, contains("no member of a job with this RONDO_SECRET"));
  CHECK_THAT(stage.launch({"-n", "1", "--join", "--transport", "tcp"}).wait().err,
             contains("the job wants the transport auto, but this newcomer wants tcp"));

  Process& second = stage.launch({"--join", address, "-n", "2"}, {}, "3");
  stage.await("among 0 1 2.");
  first.signal(SIGKILL);
  stage.await("it has 2 of the 3 ranks");
  Process& third = stage.launch({"-n", "1", "--join"}, {}, "3");
  stage.await("among 1 2 3.");

  stage.launch({"-n", "1"});
  stage.await("among 0.");
  CHECK_THAT(stage.launch({"-n", "1", "--join"}).wait().err, contains("several jobs of yours"));
  stage.stop();
  CHECK(second.wait().code == 0);
  CHECK_THAT(third.wait().out, contains("rank 3 has finished"));
}

TEST_CASE("a restarted pod rejoins by itself, with the same variables as it began with") {
  if (!Hosts::available()) return;
  const Hosts hosts(3);
  Stage stage;
  const auto start_pod = [&](int index) {
    return &stage.start(hosts.on(index),
                        {{"JOB_COMPLETION_INDEX", std::to_string(index)},
                         {"RONDO_SIZE", "3"},
                         {"RONDO_RENDEZVOUS", "10.77.0.1:7400"},
                         {"RONDO_PORT", "7500"},
                         {"RONDO_JOIN", "10.77.0.1:7500,10.77.0.2:7500,10.77.0.3:7500"},
                         {"RONDO_INTERFACE", "lan"},
                         {"RONDO_SECRET", "pods"}});
  };
  std::vector pods{start_pod(2), start_pod(1), start_pod(0)};
  std::ranges::reverse(pods);
  stage.await("among 0 1 2.");
  for (const auto& [index, members] : {std::pair(0, "1 2 3"), {2, "1 3 4"}, {1, "3 4 5"}}) {
    pods[index]->signal(SIGKILL);
    pods[index]->wait();
    pods[index] = start_pod(index);
    stage.await(fmt::format("among {}.", members));
  }
  stage.stop();
  for (Process* pod : pods) CHECK(pod->wait().code == 0);
}

TEST_CASE("a job on one machine takes ranks from another, and replaces them there") {
  if (!Hosts::available()) return;
  const Hosts hosts(2);
  Stage stage;
  const auto launch = [&](int host, const Words& options) -> Process& {
    Words command = hosts.on(host);
    command.insert(command.end(), {program("rondo"), "run"});
    command.insert(command.end(), options.begin(), options.end());
    return stage.start(command, {{"RONDO_SECRET", "hosts"}});
  };
  Process& first = launch(0, {"-n", "2", "--port", "7500"});
  stage.await("among 0 1.");
  Process& second = launch(1, {"-n", "1", "--replace", "1", "--join", "10.88.0.1:7501"});
  stage.signal(2, SIGKILL);
  stage.await("among 0 1 3.");
  stage.stop();
  CHECK(first.wait().code == 0);
  CHECK(second.wait().code == 0);
}

TEST_CASE("the launchers of two nodes each replace their own ranks, and outlive each other") {
  Stage stage;
  const std::string place = fmt::format("127.0.0.1:{}", ScenarioJob(1, {}).port());
  const auto launch = [&](const char* node, const char* ranks) -> Process& {
    return stage.launch({"-n", ranks, "--nnodes", "2", "--node-rank", node, "--rendezvous", place,
                         "--replace", "1"});
  };
  Process& first = launch("0", "1");
  Process& second = launch("1", "3");
  stage.await("among 0 1 2 3.");
  first.signal(SIGKILL);
  stage.await("among 1 2 3.");
  stage.signal(2, SIGKILL);
  stage.await("among 1 3 4.");
  stage.stop();
  CHECK(second.wait().code == 0);
}

}  // namespace
}  // namespace rondo::test
