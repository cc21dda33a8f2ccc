#include <rondo/tools/launcher/descendants.hpp>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace rondo::detail {
namespace {

struct Member {
  pid_t id = 0;
  pid_t group = 0;
};

std::multimap<pid_t, Member> processes_by_parent() {
  std::multimap<pid_t, Member> table;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", unreadable)) {
    Member member{.id = std::atoi(entry.path().filename().c_str())};
    if (member.id <= 0) continue;
    // The file reads "ID (NAME) STATE PARENT GROUP ...", and NAME may hold any character.
    std::ifstream file(entry.path() / "stat");
    std::string text;
    std::getline(file, text, '\0');
    std::istringstream fields(text.substr(text.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (fields >> state >> parent >> member.group) table.emplace(parent, member);
  }
  return table;
}

}  // namespace

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

bool has_children() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

int signal_descendants(int signal, pid_t spared_group) {
  std::multimap<pid_t, Member> table = processes_by_parent();
  int reached = 0;
  for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
    const auto child = table.extract(parents.back());
    if (child.empty()) {
      parents.pop_back();
      continue;
    }
    const auto [id, group] = child.mapped();
    if (group != spared_group && kill(id, signal) == 0) ++reached;
    parents.push_back(id);
  }
  return reached;
}

void kill_descendants() {
  // A process may fork between the look at /proc and its death, so look until nothing is left.
  while (has_children() && signal_descendants(SIGKILL) > 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
  }
}

}  // namespace rondo::detail
