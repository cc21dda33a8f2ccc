#include <rondo/tools/launcher/spawn.hpp>

#include <rondo/runtime/error.hpp>
#include <rondo/runtime/join/detection.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>
#include <vector>

namespace rondo::detail {
namespace {

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    const char* what = "make a pipe for a rank";
    if (pipe2(ends.data(), O_CLOEXEC) < 0) throw_errno(what);
    reader = Descriptor(ends[0], what);
    writer = Descriptor(ends[1], what);
  }

  Descriptor reader;
  Descriptor writer;
};

std::string explain_exec_failure(const std::string& program, int number) {
  std::string reason = std::system_category().message(number);
  if (number == ENOENT) {
    const bool searched = program.find('/') == std::string::npos;
    const bool here = access(program.c_str(), F_OK) == 0;
    if (searched) reason = "no such program in PATH";
    if (searched && here) reason += fmt::format("; try ./{}", program);
    if (!searched && here) reason = "its interpreter does not exist";
  }
  return fmt::format("cannot run '{}': {}", program, reason);
}

}  // namespace

rlimit raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  return limit;
}

RankStarter::RankStarter(const Job& job, JobPlace place, const Provisions& provisions)
    : job_(job), place_(std::move(place)), provisions_(provisions) {}

RankStarter::Started RankStarter::start(const ProcessTable::Seat& seat,
                                        const std::string& addresses) const {
  Pipe out;
  Pipe err;
  Pipe report;  // Closed by an exec that works; carries the errno of one that does not.
  const pid_t parent = getpid();
  const pid_t process = fork();
  if (process < 0)
    throw_errno(seat.rank < 0 ? "start a newcomer" : fmt::format("start rank {}", seat.rank));
  if (process == 0) {
    set_environment(seat, addresses);
    become(seat, out.writer.get(), err.writer.get(), report.writer.get(), parent);
  }

  report.writer = Descriptor();
  if (int number = 0; read(report.reader.get(), &number, sizeof number) > 0) {
    throw Error(Code::system, explain_exec_failure(job_.command.front(), number));
  }
  return {process, std::move(out.reader), std::move(err.reader)};
}

void RankStarter::become(const ProcessTable::Seat& seat, int out, int err, int report,
                         pid_t parent) const {
  const int rank = seat.rank;
  // The last resort, for when both halves of the launcher are killed at once.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);

  if (!provisions_.cpus.empty() && !confine_to(provisions_.cpus[seat.local])) {
    dprintf(err, "rondo: cannot bind rank %d to its cores: %s\n", place_.first_rank + seat.local,
            std::strerror(errno));
    _exit(1);
  }
  std::vector<std::string> words = job_.command;
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  // Closing stdin first frees the lowest descriptor, even where no other is left.
  if (rank != 0) close(STDIN_FILENO);
  if ((rank == 0 || open("/dev/null", O_RDONLY) == STDIN_FILENO) && dup2(out, STDOUT_FILENO) >= 0 &&
      dup2(err, STDERR_FILENO) >= 0) {
    setrlimit(RLIMIT_NOFILE, &provisions_.descriptor_limit);
    std::signal(SIGPIPE, SIG_DFL);
    // Ctrl-\ reaches the ranks too. It asks the launcher for a report, and must not end them.
    std::signal(SIGQUIT, SIG_IGN);
    // So do these, which the launcher of newcomers passes on as SIGTERM.
    for (const int signal : {SIGINT, SIGHUP}) {
      if (!job_.join.empty()) std::signal(signal, SIG_IGN);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    execvp(arguments.front(), arguments.data());
  }
  const int number = errno;
  [[maybe_unused]] const auto written = write(report, &number, sizeof number);
  _exit(1);
}

void RankStarter::set_environment(const ProcessTable::Seat& seat,
                                  const std::string& addresses) const {
  hide_other_launchers();
  const auto set = [](const char* name, const std::string& value, bool applies = true) {
    return applies ? setenv(name, value.c_str(), 1) : unsetenv(name);
  };
  const bool is_new = seat.rank == ProcessTable::kNoRank;
  set("RONDO_RANK", std::to_string(seat.rank), !is_new);
  set("RONDO_SIZE", std::to_string(place_.size), !is_new);
  set("RONDO_RENDEZVOUS", place_.rendezvous, !is_new);
  set("RONDO_JOIN", addresses, is_new);
  set("RONDO_SECRET", job_.join.empty() ? place_.secret : job_.secret);
  set("RONDO_LAUNCHER", provisions_.notes.ticket_for(seat.process));
  // As torchrun sets them.
  set("RANK", std::to_string(seat.rank), !is_new);
  set("WORLD_SIZE", std::to_string(place_.size), !is_new);
  set("LOCAL_RANK", std::to_string(seat.local));
  set("LOCAL_WORLD_SIZE", std::to_string(job_.ranks));
  set("MASTER_ADDR", place_.store.host, !is_new);
  set("MASTER_PORT", std::to_string(place_.store.port), !is_new);
  if (job_.port != 0) set("RONDO_PORT", std::to_string(job_.port));
  if (!job_.transport.empty()) setenv("RONDO_TRANSPORT", job_.transport.c_str(), 1);
  if (!job_.nodes.empty()) {
    setenv("RONDO_NODE", std::to_string(job_.nodes[seat.local]).c_str(), 1);
  }
}

}  // namespace rondo::detail
