#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "script_job.hpp"
#include "support/catch.hpp"

using namespace rondo::test;

namespace {

// The user's side of a pseudo-terminal.
class Terminal {
 public:
  Terminal() : descriptor_(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
    REQUIRE(unlockpt(descriptor_) == 0);
  }
  Terminal(const Terminal&) = delete;
  ~Terminal() { close(descriptor_); }

  std::string device() const { return ptsname(descriptor_); }
  void type(const std::string& keys) const {
    REQUIRE(write(descriptor_, keys.data(), keys.size()) == std::ssize(keys));
  }
  bool shows(const std::string& text) {
    return eventually([&] {
      std::array<char, 4096> bytes{};
      const ssize_t count = read(descriptor_, bytes.data(), bytes.size());
      if (count > 0) screen_.append(bytes.data(), count);
      return screen_.find(text) != std::string::npos;
    });
  }

 private:
  int descriptor_;
  std::string screen_;
};

}  // namespace

TEST_CASE("rank 0 can prompt at a terminal and read the answer") {
  Terminal terminal;
  Process launcher(
      script_job(
          2, R"([ -t 0 ] || exit 0; printf 'name? '; read name; echo "$RONDO_RANK greets $name")"),
      {.terminal = terminal.device()});
  REQUIRE(terminal.shows("name? "));
  terminal.type("Ada\n");
  CHECK(terminal.shows("0 greets Ada"));
  CHECK(launcher.wait().code == 0);
}

TEST_CASE("Ctrl-C reaches ranks in and out of the terminal's group, and interrupts the launcher") {
  Terminal terminal;
  const std::string script = R"(
    [ $RONDO_RANK = 1 ] && leave=setsid
    exec $leave sh -c 'echo up $RONDO_RANK; exec sleep 600')";
  Process launcher(script_job(2, script, {"--grace", "1000"}), {.terminal = terminal.device()});
  REQUIRE((terminal.shows("up 0") && terminal.shows("up 1")));
  terminal.type("\x03");
  CHECK(launcher.wait().signal == SIGINT);
}

TEST_CASE("Ctrl-\\ prints a report, and ends no rank") {
  Terminal terminal;
  Process launcher(script_job(1, "echo up; read word; echo \"still $word\""),
                   {.terminal = terminal.device()});
  REQUIRE(terminal.shows("up"));
  terminal.type("\x1c");
  REQUIRE(terminal.shows("rank 0  is outside rondo"));
  terminal.type("here\n");
  CHECK(terminal.shows("still here"));
  CHECK(launcher.wait().code == 0);
}
