#include <filesystem>
#include <set>

#include "script_job.hpp"
#include "support/catch.hpp"

using namespace rondo::test;
using Lines = std::vector<std::string>;

TEST_CASE("each rank is told its number, the size, the transport and its node") {
  const Finished job =
      run_process(script_job(3, "echo $RONDO_RANK $RONDO_SIZE $RONDO_TRANSPORT $RONDO_NODE",
                             {"--transport", "tcp", "--nodes", "7,0,7"}));
  CHECK(job.code == 0);
  CHECK(sorted_lines(job.out) == Lines{"0 3 tcp 7", "1 3 tcp 0", "2 3 tcp 7"});
  CHECK(job.err.empty());
}

TEST_CASE("a job's ranks share a fresh secret, unless the user set one") {
  const auto secrets = [](const std::string& given) {
    const ProcessOptions options{.environment = {{"RONDO_SECRET", given}}};
    return lines_of(run_process(script_job(2, "echo $RONDO_SECRET"), options).out);
  };
  const Lines first = secrets("");
  REQUIRE(first.size() == 2);
  CHECK(first[0] == first[1]);
  CHECK(first[0].size() == 64);
  CHECK(first[0].find_first_not_of("0123456789abcdef") == std::string::npos);
  CHECK(secrets("") != first);
  CHECK(secrets("mine") == Lines{"mine", "mine"});
}

TEST_CASE("the program's arguments reach it as they were typed") {
  const Lines words = {"-n", "--help", "--", "", "[a,b]", "a b", "$HOME", "run", "++", "é\"'"};
  Lines command = {program("rondo"), "run", "-n", "1"};
  if (GENERATE(false, true)) command.emplace_back("--");
  command.insert(command.end(), {"printf", "%s\\n"});
  command.insert(command.end(), words.begin(), words.end());
  CHECK(lines_of(run_process(command).out) == words);
}

TEST_CASE("a program that cannot run is one clear line") {
  const TemporaryFolder folder;
  folder.write("text", "");
  std::filesystem::permissions(folder.write("script", "#!/no/such/shell\n"),
                               std::filesystem::perms::owner_all);
  const auto error = [&](const std::string& name) {
    const Finished job =
        run_process({program("rondo"), "run", "-n", "4", name}, {.folder = folder.path()});
    CHECK(job.code == 1);
    return job.err;
  };
  CHECK(error("no-such") == "rondo: cannot run 'no-such': no such program in PATH\n");
  CHECK(error("./no-such") == "rondo: cannot run './no-such': No such file or directory\n");
  CHECK(error("./text") == "rondo: cannot run './text': Permission denied\n");
  CHECK(error("./script") == "rondo: cannot run './script': its interpreter does not exist\n");
}

TEST_CASE("only rank 0 reads stdin") {
  const Finished job = run_process(script_job(3, "sed s/^/$RONDO_RANK:/"), {.input = "a\nb\n"});
  CHECK(job.out == "0:a\n0:b\n");
}

TEST_CASE("a launcher started with no stdin or stdout still runs its job") {
  const Finished job =
      run_process(within(R"(exec "$@" <&- >&-)", script_job(2, "cat; echo lost; echo kept >&2")));
  CHECK(job.code == 0);
  CHECK(job.err == "kept\nkept\n");
}

TEST_CASE("ranks inherit the user's descriptors and none of the launcher's") {
  const auto listing = [](const Lines& command) {
    const Lines lines = lines_of(run_process(within(R"(exec "$@" 9</dev/null)", command)).out);
    return std::set(lines.begin(), lines.end());
  };
  const std::string list = "exec ls /proc/self/fd";
  CHECK(listing(script_job(3, list)) == listing({"sh", "-c", list}));
}

TEST_CASE("64 ranks start under a low soft limit on descriptors, and keep that limit") {
  const Finished job =
      run_process(within(R"(ulimit -Sn 50; exec "$@")", script_job(64, "ulimit -Sn")));
  CHECK(job.code == 0);
  CHECK(lines_of(job.out) == Lines(64, "50"));
}

TEST_CASE("running out of descriptors while ranks start says which limit to raise") {
  const std::string limit = GENERATE("50", "51");
  const Finished job = run_process(
      within("ulimit -n " + limit + R"(; exec "$@")", script_job(64, "exec sleep 600")));
  CHECK(job.code == 1);
  CHECK_THAT(job.err, contains("ulimit -n"));
}
