#include <rondo/tools/launcher/keeper.hpp>

#include <rondo/runtime/error.hpp>
#include <rondo/runtime/join/detection.hpp>
#include <rondo/runtime/join/job_file.hpp>
#include <rondo/tools/launcher/coordinator.hpp>
#include <rondo/tools/launcher/descendants.hpp>
#include <rondo/tools/launcher/output.hpp>
#include <rondo/tools/launcher/spawn.hpp>
#include <rondo/tools/launcher/verdict.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <asio/posix/stream_descriptor.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <optional>
#include <system_error>
#include <utility>

namespace rondo::detail {
namespace {

using SteadyClock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// How long processes have to notice that the job is over, and to print their own errors.
constexpr Seconds kSettling{0.5};
// How long output may wait for its reader once the user has asked for the job to end.
constexpr Seconds kLastOutput{1};
// How long a rank has to say what it is waiting for.
constexpr std::chrono::seconds kAnswering{2};

bool ends_job(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGHUP; }

bool is_same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

int watch_children() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  const int descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
  if (descriptor < 0) throw_errno("watch for ranks that end");
  return descriptor;
}

class Keeper {
 public:
  Keeper(const Job& job, int from_front)
      : job_(job), front_(io_, from_front), children_(io_, watch_children()) {}

  // Returns the exit code. Output may still be stuck in a write, so exit without destroying this.
  int run() {
    await_front();
    await_children();
    await_notes();
    await_timeout();
    io_.run();
    return outcome().code;
  }

 private:
  // A job goes through these in order, and may skip some.
  enum class Phase : std::uint8_t { running, settling, stopping, flushing };
  struct Outcome {
    int code = 0;
    std::string message;
  };

  Coordinator::Events coordinator_events() {
    return {.ready = [this](const JobPlace& place) { start_ranks(place); },
            .elsewhere =
                [this](const RankEnding& ending) {
                  record(ending, !job_.is_elastic());
                  review();
                },
            .closed = [this](const std::string& failure) { coordinator_closed(failure); }};
  }

  void start_ranks(const JobPlace& place) {
    size_ = place.size;
    if (phase_ != Phase::running) return;
    starter_.emplace(job_, place, provisions_);
    for (int local = 0; local < job_.ranks; ++local) {
      start(processes_.add(local,
                           job_.join.empty() ? place.first_rank + local : ProcessTable::kNoRank));
    }
    // The ranks stay in the front's process group. What kills that group must spare the keeper.
    setsid();
  }

  void start(const ProcessTable::Seat& seat) {
    RankStarter::Started started =
        starter_->start(seat, processes_.addresses());  // NOLINT(*-optional-access)
    running_[started.process] = seat;
    // Lines on one terminal or in one file must not cut into each other, whichever stream they are.
    LineMerger& out = is_same_file(STDOUT_FILENO, STDERR_FILENO) ? err_ : out_;
    out.add(started.out.release(), seat.rank == 0);
    err_.add(started.err.release(), seat.rank == 0);
  }

  void kill_own(const std::vector<int>& processes) const {
    for (const auto& [id, seat] : running_) {
      if (std::ranges::count(processes, seat.process) > 0) kill(id, SIGKILL);
    }
  }

  void read_notes() {
    while (const std::optional<LauncherNote> note = notes_.next()) {
      if (note->kind == LauncherNote::Kind::blocked)
        coordinator_.rank_blocked(note->rank, note->text);
      kill_own(processes_.hear(*note));
    }
  }

  void replace_ranks() {
    while (const auto seat =
               phase_ == Phase::running ? processes_.next_replacement() : std::nullopt) {
      start(*seat);
    }
    kill_own(processes_.dismiss());
  }

  void coordinator_closed(const std::string& failure) {
    if (phase_ == Phase::running) trouble_ = failure;
    part_finished();
    review();
  }

  void await_front() {
    asio::async_read(front_, asio::buffer(&notice_, sizeof notice_),
                     [this](asio::error_code front_died, std::size_t) {
                       if (front_died) return io_.stop();
                       pass_on(notice_);
                       await_front();
                     });
  }

  void await_notes() {
    noted_.async_wait(asio::posix::descriptor_base::wait_read, [this](asio::error_code) {
      read_notes();
      replace_ranks();
      await_notes();
    });
  }

  void await_timeout() {
    if (job_.timeout_seconds == 0) return;
    const Seconds limit(job_.timeout_seconds);
    deadline_.expires_after(std::chrono::duration_cast<SteadyClock::duration>(limit));
    deadline_.async_wait([this](asio::error_code) {
      report_waits([this] {
        if (phase_ != Phase::running) return;
        timed_out_ = asked_to_end_ = true;
        // Suspended until all have been told, no rank buries the report under news of the others.
        signal_descendants(SIGSTOP);
        signal_descendants(SIGTERM);
        await_stop();
      });
    });
  }

  // Does not wait for the report to be written, as its reader may have stalled.
  void report_waits(const std::function<void()>& then) {
    coordinator_.ask_waits(kAnswering, [this, then](std::string lines) {
      lines.pop_back();
      if (phase_ != Phase::flushing) err_.say("rondo: waiting:\n" + lines, [] {});
      then();
    });
  }

  void pass_on(SignalNotice notice) {
    if (notice.signal == SIGQUIT) return report_waits([] {});
    if (!job_.join.empty() && ends_job(notice.signal)) {
      signal_descendants(SIGTERM);  // They leave, and the job that they have joined goes on.
    } else {
      signal_descendants(notice.signal, notice.already_told);
    }
    if (!ends_job(notice.signal)) return;
    asked_to_end_ = true;
    if (phase_ == Phase::running || awaits_notice()) stopped_by_ = notice.signal;
    if (phase_ == Phase::flushing) limit_flushing();
    if (phase_ < Phase::stopping) await_stop();
  }

  void await_children() {
    asio::async_read(children_, asio::buffer(&child_, sizeof child_),
                     [this](asio::error_code, std::size_t) {
                       // Ends that come together give one SIGCHLD, which names the earliest.
                       reap(static_cast<pid_t>(child_.ssi_pid));
                       while (reap(-1)) continue;
                       replace_ranks();
                       review();
                       await_children();
                     });
  }

  // Moves on if the job is over. A node whose own ranks have ended waits for the others'.
  void review() {
    const bool failed = verdict_.first_failure() && !job_.keep_going;
    if (phase_ == Phase::running && !failed && trouble_.empty() && !have_all_ended()) return;
    // The rank that was lost may be another node's, whose launcher is about to say how it ended.
    const bool awaits_cause =
        phase_ < Phase::stopping && !job_.is_elastic() && verdict_.awaits_cause();
    if (!has_children() && !awaits_notice() && !awaits_cause) return flush();
    settle();
  }

  bool have_all_ended() const {
    return job_.is_elastic() ? size_ && running_.empty() : ended_ == size_;
  }

  // A signal to the whole process group, such as Ctrl-C, can kill ranks before the front tells of
  // it.
  bool awaits_notice() const {
    const auto& failure = verdict_.first_failure();
    return phase_ < Phase::stopping && failure && ends_job(failure->ending.signal);
  }

  bool reap(pid_t which) {
    int status = 0;
    const pid_t process = waitpid(which, &status, WNOHANG);
    const auto seat = running_.extract(process);
    if (!seat) return process > 0;
    read_notes();
    RankEnding ending{.status = ExitStatus::from_wait_status(status)};
    const ProcessTable::Sequel sequel =
        processes_.ended(seat.mapped().process, ending, phase_ == Phase::running);
    if (seat.mapped().rank != ProcessTable::kNoRank) {
      coordinator_.tell_nodes(sequel == ProcessTable::Sequel::left ? RankEnding{ending.rank}
                                                                   : ending);
    }
    record(ending, sequel == ProcessTable::Sequel::none);
    if (sequel == ProcessTable::Sequel::replaced) announce(ending, "starting a replacement");
    if (sequel == ProcessTable::Sequel::left) announce(ending, "the others go on");
    return true;
  }

  // An ending that does not COUNT leaves the verdict as it is.
  void record(const RankEnding& ending, bool counts) {
    ++ended_;
    if (ending.rank >= 0 && ending.rank < size_.value_or(kLargestJob)) {
      coordinator_.rank_ended(ending.rank, ending.status.describe());
    }
    // Once the keeper has stopped a failed job, how the rest ends is the keeper's own doing.
    if (!counts || phase_ == Phase::flushing || (phase_ == Phase::stopping && stopped_by_ == 0))
      return;
    verdict_.record(ending.rank, ending.status, SteadyClock::now());
    if (job_.keep_going && ending.status.code != 0) announce(ending, "the others go on");
  }

  void announce(const RankEnding& ending, const char* sequel) {
    if (phase_ != Phase::running || (have_all_ended() && !processes_.has_replacement_due())) return;
    err_.say(fmt::format("rondo: {}; {}", describe(ending.rank, ending.status), sequel), [] {});
  }

  static std::string describe(int rank, const ExitStatus& ending) {
    return (rank < 0 ? "a newcomer " : fmt::format("rank {} ", rank)) + ending.describe();
  }

  void settle() {
    if (phase_ != Phase::running) return;
    phase_ = Phase::settling;
    after(kSettling, [this] {
      signal_descendants(SIGTERM);
      await_stop();
    });
  }

  void await_stop() {
    if (!has_children()) return flush();
    phase_ = Phase::stopping;
    signal_descendants(SIGCONT);  // A suspended process cannot act on a signal.
    after(Seconds(job_.grace_seconds), [this] {
      killed_ = !running_.empty();
      kill_descendants();
      flush();
    });
  }

  void flush() {
    if (phase_ == Phase::flushing) return;
    phase_ = Phase::flushing;
    for (const RankEnding& ending : processes_.unforgiven()) {
      verdict_.record(ending.rank, ending.status, SteadyClock::now());
    }
    running_jobs();  // This removes the files of killed ranks.
    coordinator_.close();
    if (asked_to_end_) limit_flushing();
    // The verdict follows the ranks' last words, and does not wait for a stalled stdout.
    err_.finish([this] { report([this] { part_finished(); }); });
    out_.finish([this] { part_finished(); });
  }

  void part_finished() {
    if (++parts_finished_ == 3) report([this] { io_.stop(); });
  }

  void limit_flushing() {
    after(kLastOutput, [this] {
      output_dropped_ = true;
      io_.stop();
    });
  }

  void report(const std::function<void()>& done) {
    const std::string message = outcome().message;
    if (message.empty() || std::exchange(reported_, true)) return done();
    err_.say("rondo: " + message, done);
  }

  Outcome outcome() const {
    if (timed_out_) {
      return {1,
              fmt::format("stopped the job, which had not ended after {} s", job_.timeout_seconds)};
    }
    if (!trouble_.empty()) return {1, trouble_};
    const auto& failure = verdict_.first_failure();
    for (const LineMerger* stream : {&out_, &err_}) {
      const int error = stream->write_error();
      // A reader that has had enough, like `head`, is not worth a message.
      if (error == EPIPE && failure && failure->ending.code == 128 + SIGPIPE)
        return {128 + SIGPIPE};
      if (error != 0 && error != EPIPE && (!failure || failure->ending.code == 128 + SIGPIPE)) {
        return {1, "cannot write the ranks' output: " + std::system_category().message(error)};
      }
    }
    const bool cut_short = killed_ || !have_all_ended();
    if (stopped_by_ != 0 && (failure ? failure->ending.code == 128 + stopped_by_ : cut_short)) {
      std::string message = "stopped by " + signal_name(stopped_by_);
      if (killed_)
        message += fmt::format("; killed the ranks that still ran {} s later", job_.grace_seconds);
      return {128 + stopped_by_, message};
    }
    if (!failure) return {output_dropped_ ? 1 : 0};
    std::string message = describe(failure->rank, failure->ending);
    if (const std::vector<int> others = verdict_.later_failures();
        job_.keep_going && !others.empty()) {
      message += fmt::format("; {} failed too", name_ranks(others));
    }
    if (job_.replacements > 0 && processes_.addresses().empty()) {
      message += "; nothing was replaced, as the program had not begun to admit newcomers";
    }
    return {failure->ending.code, message};
  }

  // Calls STEP after DELAY, unless the job has moved to another phase by then.
  void after(Seconds delay, std::function<void()> step) {
    timer_.expires_after(std::chrono::duration_cast<SteadyClock::duration>(delay));
    timer_.async_wait([this, phase = phase_, step = std::move(step)](asio::error_code replaced) {
      if (!replaced && phase == phase_) step();
    });
  }

  const Job& job_;
  LauncherNotes notes_;
  ProcessTable processes_{job_.replacements, job_.join};
  const RankStarter::Provisions provisions_{
      notes_, raise_descriptor_limit(),
      job_.bind ? deal_cores(numa_domains(allowed_cpus()), job_.ranks) : std::vector<Cpus>()};
  std::optional<RankStarter> starter_;
  asio::io_context io_;
  Coordinator coordinator_{io_, job_, coordinator_events()};
  asio::posix::stream_descriptor front_;
  asio::posix::stream_descriptor children_;
  asio::posix::stream_descriptor noted_{
      io_,
      Descriptor(fcntl(notes_.descriptor(), F_DUPFD_CLOEXEC, 0), "listen to the ranks").release()};
  asio::steady_timer timer_{io_};
  asio::steady_timer deadline_{io_};
  LineMerger out_{io_, STDOUT_FILENO};
  LineMerger err_{io_, STDERR_FILENO};
  SignalNotice notice_{};
  signalfd_siginfo child_{};

  Phase phase_ = Phase::running;
  std::map<pid_t, ProcessTable::Seat> running_;
  std::optional<int> size_;  // Of the whole job, once every node has joined.
  int ended_ = 0;            // Ranks, on any node.
  std::string trouble_;      // Why the coordinator failed, if that is what ended the job.
  JobVerdict verdict_;
  int stopped_by_ = 0;      // The signal that ended a job in which nothing had failed.
  int parts_finished_ = 0;  // Of the two streams and the coordinator.
  bool asked_to_end_ = false;
  bool timed_out_ = false;
  bool killed_ = false;
  bool output_dropped_ = false;
  bool reported_ = false;
};

}  // namespace

void keep(const Job& job, int from_front) {
  // Under another name, it lives through `killall -9 rondo` to finish the job off.
  prctl(PR_SET_NAME, "rank-keeper");
  adopt_orphans();
  std::optional<Keeper> keeper;
  int code = 1;
  std::string failure;
  try {
    code = keeper.emplace(job, from_front).run();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  kill_descendants();
  if (!failure.empty()) std::fprintf(stderr, "rondo: %s\n", failure.c_str());
  _exit(code);
}

}  // namespace rondo::detail
