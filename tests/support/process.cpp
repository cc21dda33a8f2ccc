#include "support/process.hpp"

#include <rondo/runtime/error.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace rondo::test {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string entry = *inherited;
    if (!added.contains(entry.substr(0, entry.find('=')))) entries.push_back(entry);
  }
  for (const auto& [name, value] : added) entries.emplace_back(name).append("=").append(value);
  return entries;
}

}  // namespace

Process::Process(std::vector<std::string> command, const ProcessOptions& options)
    : name_(command.at(0)), limit_(options.limit) {
  const std::vector<std::string> streams = {files_.write("in", options.input),
                                            files_.write("out", ""), files_.write("err", "")};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    const std::string& path = options.terminal.empty() ? streams[stream] : options.terminal;
    posix_spawn_file_actions_addopen(&actions, stream, path.c_str(), O_RDWR, 0);
  }
  if (!options.folder.empty())
    posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str());

  // Whatever started the tests may have left signals ignored.
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> environment = environment_with(options.environment);
  const int error = posix_spawnp(&id_, name_.c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) detail::throw_errno("run " + name_);
}

Process::~Process() {
  if (status_) return;
  kill(-id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!status_) kill(id_, number);
}

Finished Process::wait() {
  const auto ended = [this] {
    if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_) status_ = status;
    return status_.has_value();
  };
  if (!eventually(ended, limit_)) {
    throw std::runtime_error(name_ + " did not end in time. Its stderr:\n" + err());
  }
  const int signal = WIFSIGNALED(*status_) ? WTERMSIG(*status_) : 0;
  return {signal != 0 ? 128 + signal : WEXITSTATUS(*status_), signal, out(), err()};
}

Finished run_process(std::vector<std::string> command, const ProcessOptions& options) {
  return Process(std::move(command), options).wait();
}

std::string program(const std::string& name) { return RONDO_PROGRAM_FOLDER "/" + name; }

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

bool is_alive(pid_t process) {
  std::ifstream file("/proc/" + std::to_string(process) + "/stat");
  std::string text;
  if (!std::getline(file, text)) return false;
  const char state = text.at(text.rfind(')') + 2);
  return state != 'Z' && state != 'X';
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace rondo::test
