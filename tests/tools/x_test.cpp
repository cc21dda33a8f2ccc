#include <cstdlib>
#include <filesystem>

#include "support/catch.hpp"
#include "support/process.hpp"

using namespace rondo::test;

namespace {

// A machine that lacks three packages, and on which ./x gets no further than calling CMake.
struct BareMachine {
  BareMachine() {
    fake("dpkg-query",
         R"(case "$*" in *libfmt-dev | *catch2 | *libgloo-dev) exit 1; esac; echo installed)");
    fake("apt-get", R"(echo "apt-get $*" >&2)");
    fake("sudo", R"(exec "$@")");
    fake("cmake", "exit 42");
    // A copy, so that the build folders that it touches are not those of these tests.
    const std::filesystem::path x = RONDO_X;
    std::filesystem::create_directories(folder / "checkout/tools");
    std::filesystem::copy(x, folder / "checkout/x");
    std::filesystem::copy(x.parent_path() / "tools/x", folder / "checkout/tools/x");
  }
  void fake(const std::string& name, const std::string& script) const {
    std::filesystem::permissions(folder.write(name, "#!/bin/sh\n" + script + "\n"),
                                 std::filesystem::perms::owner_all);
  }
  Finished x(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), folder / "checkout/x");
    const std::string path = folder.path().string() + ":" + std::getenv("PATH");
    return run_process(arguments,
                       {.environment = {{"PATH", path}, {"CONDA_PREFIX", folder / "conda"}},
                        .folder = folder.path()});
  }

  TemporaryFolder folder;
};

}  // namespace

TEST_CASE("./x installs only the missing packages that its verb needs, and says which") {
  const BareMachine machine;
  const Finished demo = machine.x({"demo"});
  CHECK_THAT(demo.err, contains("x: installing libfmt-dev\n"));
  CHECK_THAT(demo.err, contains("--no-install-recommends libfmt-dev\n"));
  CHECK(demo.code == 42);
  CHECK_THAT(machine.x({"test"}).err, contains("x: installing libfmt-dev catch2\n"));
  CHECK_THAT(machine.x({"bench"}).err, contains("x: installing libfmt-dev libgloo-dev\n"));
}

TEST_CASE("./x stops when a package cannot be installed") {
  const BareMachine machine;
  machine.fake("apt-get", "exit 100");
  const Finished demo = machine.x({"demo"});
  CHECK(demo.code == 1);
  CHECK_THAT(demo.err, contains("x: could not install libfmt-dev\n"));
  CHECK_THAT(demo.err, contains("environment.yml"));
}

TEST_CASE("./x leaves apt alone in a conda environment that has rondo's needs, and in no other") {
  const BareMachine machine;
  machine.fake("conda/bin/c++", "");
  CHECK_THAT(machine.x({"demo"}).err, contains("apt-get install"));

  const std::string cache = machine.folder.write("checkout/build/demo/CMakeCache.txt", "Debian");
  machine.folder.write("conda/include/asio.hpp", "");
  const Finished demo = machine.x({"demo"});
  CHECK(demo.code == 42);
  CHECK(demo.err.empty());
  CHECK_FALSE(std::filesystem::exists(cache));
  CHECK_THAT(machine.x({"bench"}).err, contains("leave the conda environment"));

  machine.folder.write("checkout/build/demo/CMakeCache.txt", "conda");
  machine.x({"demo"});
  CHECK(std::filesystem::exists(cache));
}

TEST_CASE("./x refuses a wrong verb or a missing file before it does any work") {
  const BareMachine machine;
  CHECK(machine.x({}).code == 2);
  CHECK(machine.x({"dance"}).code == 2);
  CHECK(machine.x({"test", "quick"}).code == 2);
  CHECK(machine.x({"demo", "my edges.txt"}).err == "x: there is no file 'my edges.txt'\n");
  machine.folder.write("my edges.txt", "1 2\n");
  CHECK(machine.x({"demo", "my edges.txt"}).code == 42);
}
