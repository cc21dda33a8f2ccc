#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/run.hpp>
#include <rondo/tools/launcher/launcher.hpp>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <set>
#include <thread>

#include "soak/dice.hpp"
#include "soak/soak.hpp"
#include "soak/usage.hpp"
#include "soak/workload.hpp"
#include "support/process.hpp"

namespace rondo::soak {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using SteadyClock = std::chrono::steady_clock;

struct Medium {
  const char* name;
  const char* transport;
  const char* provider = "";
  bool has_long_job = true;
};
const std::vector<Medium> kMedia{
    {"shm", "shm"},
    {"tcp", "tcp"},
    {"nodes", "auto"},
#ifdef RONDO_SOAK_FABRIC
    {"fabric", "fabric", "tcp;ofi_rxm"},
    {"fabric net", "fabric", "net", false},
#endif
};

/// One real job. The soak, the job's launcher and its ranks each make this from the same words.
struct Script {
  static Script parse(const std::vector<std::string>& words) {
    return {std::stoull(words.at(1)), std::stoi(words.at(2)), words.at(3) == "long",
            milliseconds(std::stoll(words.at(4))), milliseconds(std::stoll(words.at(5)))};
  }
  std::vector<std::string> command(const char* part) const {
    return {std::filesystem::read_symlink("/proc/self/exe"),
            part,
            std::to_string(seed),
            std::to_string(medium),
            is_long ? "long" : "short",
            std::to_string(length.count()),
            std::to_string(pause.count())};
  }
  int ranks() const { return is_long ? 6 : 3 + static_cast<int>(hash(seed, 0) % 4); }

  std::uint64_t seed = 0;
  int medium = 0;
  bool is_long = false;
  milliseconds length{};
  milliseconds pause{};
};

void write_entry(const Entry& entry) {
  fmt::print("{}\n", entry.line());
  std::fflush(stdout);
}

/// A rank remembers its last few thousand closed channels, which take a long job minutes to gather.
/// That would pass for a leak, so they are there from the start.
void fill_closed_channels() {
  detail::Channels& channels = detail::Loop::current().engine().network->channels;
  for (std::uint64_t unused = 0; unused < detail::Channels::kMostDetached; ++unused)
    channels.detach(~unused);
}

Task<> real_rank(Rank& rank, Script script) {
  // With fewer, links are still opening and buffers growing.
  constexpr std::int64_t kRoundsToJudge = 2000;
  fill_closed_channels();
  const Duration began = rank.now();
  Gauge gauge;
  std::int64_t rounds = 0;
  const Workload workload{.seed = script.seed,
                          .most_elements = script.is_long ? 100'000 : 20'000,
                          .small_chunk_bytes = 4096,
                          .mishap_odds = script.is_long ? 1000 : 20,
                          .longest_cancelled_call = 10ms,
                          .mean_pause = script.is_long ? script.pause : 0ms,
                          .needs_majority = script.is_long,
                          .wants_more =
                              [&](std::int64_t so_far, int survivors) {
                                const double progress =
                                    std::chrono::duration<double>(rank.now() - began) /
                                    script.length;
                                if (script.is_long) gauge.sample(progress, survivors);
                                rounds = so_far;
                                return progress < 1;
                              },
                          .note = write_entry};
  write_entry({.kind = Entry::Kind::joined, .rank = rank.id(), .value = getpid()});
  co_await workload.run(rank);
  if (!script.is_long) co_return;
  const bool can_judge = rounds >= kRoundsToJudge;
  write_entry({.kind = Entry::Kind::measured,
               .rank = rank.id(),
               .text = gauge.describe() + (can_judge ? "" : " (too few rounds to judge)")});
  if (can_judge) gauge.check();
}

int launch_job(const Script& script) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // It has a session of its own, which Ctrl-C does not reach.
  const Medium& medium = kMedia.at(script.medium);
  detail::Job job{.command = script.command("rank"),
                  .ranks = script.ranks(),
                  .transport = medium.transport,
                  .keep_going = true};
  for (int rank = 0; job.transport == "auto" && rank < job.ranks; ++rank) {
    job.nodes.push_back(static_cast<int>((script.seed + rank * 2 / 3) % 3));
  }
  for (int rank = 0; job.transport == "fabric" && rank < job.ranks; ++rank)
    job.nodes.push_back(rank);
  return detail::launch(job);
}

/// The id of a rank that has ended may since have gone to another process.
bool descends_from(pid_t process, pid_t ancestor) {
  while (process > 1 && process != ancestor) {
    try {
      const std::string stat = test::read_file(fmt::format("/proc/{}/stat", process));
      process = std::stoi(stat.substr(stat.rfind(')') + 4));
    } catch (const std::exception&) {
      return false;
    }
  }
  return process == ancestor;
}

/// Starts a job, kills some of its ranks, and checks what the others made of that.
class RealJob {
 public:
  explicit RealJob(const Script& script)
      : script_(script),
        launcher_(script.command("job"),
                  {.environment = {{"FI_PROVIDER", kMedia[script.medium].provider},
                                   {"RONDO_TIMEOUT", "90"}}}),
        processes_(script.ranks()) {}

  void run() {
    wait_for_ranks();
    const SteadyClock::time_point began = SteadyClock::now();
    Dice dice(~script_.seed);
    // A long job keeps half of its ranks to the end. A short one may be down to one.
    const int kills = script_.is_long ? 3 : 1 + dice.below(script_.ranks() - 1);
    for (int kill = 0; kill < kills; ++kill) {
      const int thousandths =
          script_.is_long ? 200 + 250 * kill + dice.below(100) : dice.below(1100);
      wait_until(began + Duration(script_.length) * thousandths / 1000);
      kill_one(dice);
    }
    wait_until(began + script_.length);
    const test::Finished ended = launcher_.wait();
    read_journal();
    check_ending(ended);
    judge(journal, script_.ranks(), harm);
  }

  /// The errors that the ranks saw last, and what they printed.
  std::string last_words() const {
    std::string text;
    const std::vector<std::string> lines = test::lines_of(launcher_.out());
    for (std::size_t i = lines.size() - std::min<std::size_t>(lines.size(), 30); i < lines.size();
         ++i) {
      text += lines[i] + '\n';
    }
    return text + launcher_.err();
  }

  Journal journal;
  Harm harm;

 private:
  void read_journal() {
    std::string out = launcher_.out();
    out.resize(out.rfind('\n') + 1);
    journal.clear();
    for (const std::string& line : test::lines_of(out)) journal.push_back(Entry::parse(line));
  }

  void wait_for_ranks() {
    const auto all_joined = [&] {
      read_journal();
      for (const Entry& entry : journal) {
        if (entry.kind == Entry::Kind::joined)
          processes_.at(entry.rank) = static_cast<pid_t>(entry.value);
      }
      return std::ranges::count(processes_, 0) == 0;
    };
    test::eventually([&] { return all_joined() || !test::is_alive(launcher_.id()); });
    if (!all_joined()) throw std::logic_error("not all ranks joined");
  }

  /// Or until a rank ends that was not killed.
  void wait_until(SteadyClock::time_point moment) const {
    while (SteadyClock::now() < moment) {
      for (int rank = 0; rank < script_.ranks(); ++rank) {
        if ((harm.killed & only(rank)) == 0 && !test::is_alive(processes_[rank])) return;
      }
      std::this_thread::sleep_until(std::min(moment, SteadyClock::now() + 1s));
    }
  }

  void kill_one(Dice& dice) {
    int rank = dice.below(script_.ranks());
    while ((harm.killed & only(rank)) != 0) rank = (rank + 1) % script_.ranks();
    if (!descends_from(processes_[rank], launcher_.id())) return;
    if (::kill(processes_[rank], SIGKILL) == 0) harm.killed |= only(rank);
  }

  void check_ending(const test::Finished& ended) const {
    // Only the launcher knows whether a kill came too late, and only it has anything to say.
    const bool saw_kills = ended.err.find("SIGKILL") != std::string::npos;
    if (ended.code != (saw_kills ? 128 + SIGKILL : 0) || (saw_kills && harm.killed == 0)) {
      throw std::logic_error(fmt::format("the launcher exited with {}", ended.code));
    }
    for (const std::string& line : test::lines_of(ended.err)) {
      if (line.find("SIGKILL") == std::string::npos) throw std::logic_error("a rank failed");
    }
  }

  Script script_;
  test::Process launcher_;
  std::vector<pid_t> processes_;
};

class RealSoak {
 public:
  explicit RealSoak(const Settings& settings)
      : settings_(settings), pause_(settings.pause_ms), length_(1000 * settings.seconds) {}

  bool run() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // Whatever outlives a launcher becomes this one's child.
    std::vector<std::jthread> long_jobs;
    for (int medium = 0; medium < std::ssize(kMedia); ++medium) {
      if (!kMedia[medium].has_long_job) continue;
      const Script script{hash(settings_.first_seed, medium), medium, true, length_, pause_};
      long_jobs.emplace_back([this, script] { run_job(script); });
    }
    run_short_jobs();
    long_jobs.clear();
    fmt::print("real: {} short jobs, {} failures in all\n  {}\n", short_.jobs, failures_.load(),
               short_.describe());
    if (waitpid(-1, nullptr, WNOHANG) >= 0) throw std::logic_error("a process was left behind");
    return failures_ == 0;
  }

 private:
  void run_short_jobs() {
    constexpr int kMostFailures = 20;
    const SteadyClock::time_point end = SteadyClock::now() + length_;
    for (std::uint64_t job = 0; SteadyClock::now() < end && failures_ < kMostFailures; ++job) {
      Dice dice(settings_.first_seed + job);
      const milliseconds length(20 + dice.below(200));
      run_job({dice.bits(), static_cast<int>(job % kMedia.size()), false, length, pause_});
      std::this_thread::sleep_until(std::min(end, SteadyClock::now() + 30 * pause_));
    }
  }

  void run_job(const Script& script) {
    const std::string name = fmt::format("a {} job over {}", script.is_long ? "long" : "short",
                                         kMedia[script.medium].name);
    RealJob job(script);
    try {
      job.run();
    } catch (const std::exception& error) {
      fmt::print(stderr, "soak: {}, with seed {} and the ranks {:x} killed, fails: {}\n{}", name,
                 script.seed, job.harm.killed, error.what(), job.last_words());
      ++failures_;
    }
    if (!script.is_long) return short_.add(job.journal, job.harm);
    Totals totals;
    totals.add(job.journal, job.harm);
    std::string text = fmt::format("real: {}\n  {}\n", name, totals.describe());
    for (const Entry& entry : job.journal) {
      if (entry.kind == Entry::Kind::measured)
        text += fmt::format("  rank {}: {}\n", entry.rank, entry.text);
    }
    fmt::print("{}", text);
  }

  const Settings& settings_;
  const milliseconds pause_;
  const milliseconds length_;
  Totals short_;
  std::atomic<int> failures_ = 0;
};

}  // namespace

bool soak_real(const Settings& settings) { return RealSoak(settings).run(); }

int play_part(const std::vector<std::string>& arguments) {
  const Script script = Script::parse(arguments);
  if (arguments[0] == "job") return launch_job(script);
  return run([&](Rank& rank) { return real_rank(rank, script); });
}

}  // namespace rondo::soak
