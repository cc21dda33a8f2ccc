#include <rondo/partition/dag/io/onnx/isolation.hpp>
#include <rondo/runtime/base/descriptor.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <random>
#include <utility>

namespace rondo::dag::detail {
namespace {

/// What the parent can still read once the child is gone.
struct LastWords {
  std::array<char, 64> library{};
  std::array<char, 2048> work{};
  bool has_answered = false;
  bool has_failed = false;
  Code code{};
};

// Both are set only in a child.
LastWords* last_words = nullptr;
const ForeignCall* innermost = nullptr;

[[noreturn]] void cannot(const char* what) {
  throw Error(Code::system, fmt::format("cannot {}: {}", what, std::strerror(errno)));
}

[[noreturn]] void be_the_child(const std::function<std::string()>& job, int answer_file) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit none{};
  ::setrlimit(RLIMIT_CORE, &none);
  for (int signal = 1; signal < SIGRTMIN; ++signal) std::signal(signal, SIG_DFL);
  const sigset_t no_signals{};
  ::sigprocmask(SIG_SETMASK, &no_signals, nullptr);

  std::string answer;
  last_words->has_failed = true;
  try {
    answer = job();
    last_words->has_failed = false;
  } catch (const Error& error) {
    last_words->code = error.code();
    answer = error.what();
  } catch (const std::exception& error) {
    last_words->code = Code::system;
    answer = error.what();
  }
  std::FILE* file = ::fdopen(answer_file, "w");
  last_words->has_answered =
      std::fwrite(answer.data(), 1, answer.size(), file) == answer.size() && std::fflush(file) == 0;
  std::_Exit(0);
}

Error cause_of_death(const LastWords& words, int status) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (words.library[0] == 0 || signal == SIGKILL) {
    return {Code::system, fmt::format("the process that reads it has died ({}){}{}",
                                      signal != 0 ? ::strsignal(signal) : "it gave no answer",
                                      words.work[0] == 0 ? "" : " at ", words.work.data())};
  }
  return {Code::bad_input,
          fmt::format("{} is malformed: {} {}", words.work.data(), words.library.data(),
                      signal == SIGPROF ? "gets nowhere with it" : "crashes on it")};
}

}  // namespace

std::string run_isolated(const std::function<std::string(const std::filesystem::path&)>& job) {
  void* page =
      ::mmap(nullptr, sizeof(LastWords), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) cannot("map memory");
  const std::shared_ptr<LastWords> words(new (page) LastWords,
                                         [](void* done) { ::munmap(done, sizeof(LastWords)); });
  const rondo::detail::Descriptor file(::memfd_create("rondo-answer", MFD_CLOEXEC));
  if (!file) cannot("make a file in memory");
  std::error_code ignored;
  std::random_device random;
  const auto folder = std::filesystem::temp_directory_path(ignored) /
                      fmt::format("rondo-split-{:08x}{:08x}", random(), random());

  const pid_t child = ::fork();
  if (child < 0) cannot("start a process");
  if (child == 0) {
    last_words = words.get();
    be_the_child([&] { return job(folder); }, file.get());
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::filesystem::remove_all(folder, ignored);
  if (!words->has_answered) throw cause_of_death(*words, status);

  std::string answer(::lseek(file.get(), 0, SEEK_END), '\0');
  if (::pread(file.get(), answer.data(), answer.size(), 0) != std::ssize(answer)) {
    cannot("read a file in memory");
  }
  if (words->has_failed) throw Error(words->code, answer);
  return answer;
}

ForeignCall::ForeignCall(const char* library, const std::string& work, std::chrono::seconds limit)
    : outer_(std::exchange(innermost, this)), library_(library), work_(work), limit_(limit) {
  announce();
}

ForeignCall::~ForeignCall() {
  innermost = outer_;
  last_words->library[0] = last_words->work[0] = 0;
  const itimerval never{};
  ::setitimer(ITIMER_PROF, &never, nullptr);
  if (outer_ != nullptr) outer_->announce();
}

void ForeignCall::announce() const {
  std::snprintf(last_words->library.data(), last_words->library.size(), "%s", library_);
  std::snprintf(last_words->work.data(), last_words->work.size(), "%s", work_.c_str());
  const itimerval timer{.it_value = {.tv_sec = limit_.count()}};
  ::setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace rondo::dag::detail
