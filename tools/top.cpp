#include <rondo/runtime/runtime.hpp>
#include <rondo/tools/command.hpp>
#include <rondo/tools/top/job_monitor.hpp>

#include <fmt/core.h>
#include <sys/ioctl.h>

namespace rondo::tools {
namespace {

using namespace std::chrono_literals;
using detail::Endpoint;

struct Top {
  std::string job = detail::kLocalJob;
  double interval = 2;
  std::int64_t count = 0;
  bool metrics = false;

  void declare(Command& command) {
    command.option("JOB", job, "HOST:PORT of one rank or more (default: your job on this machine)");
    command.option("--interval", interval, "The time between views")
        .range(0, 86'400)
        .value_name("SECONDS");
    command.option("--count", count, "End after so many views; 0 is when the job ends")
        .range(0, 1'000'000'000)
        .value_name("N");
    command.option("--metrics", metrics,
                   "Print all ranks' metrics once, in Prometheus's text format");
    command.example("rondo top", "Watch your job on this machine");
    command.example("RONDO_SECRET=... rondo top head:7500 --count 1",
                    "One view of a job elsewhere");
  }

  static void print_metrics(const JobMonitor& monitor) {
    std::vector<Metric> all;
    for (const auto& [number, rank] : monitor.ranks) {
      all.push_back(
          {"rondo_answers", {{"rank", std::to_string(number)}}, rank.is_fresh ? 1.0 : 0.0});
      if (rank.latest)
        all.insert(all.end(), rank.latest->metrics.begin(), rank.latest->metrics.end());
    }
    fmt::print("{}", to_prometheus(std::move(all)));
  }

  static void print_view(const JobMonitor& monitor, bool is_live) {
    winsize screen{};
    is_live &= ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_row > 1;
    std::string view = view_of(monitor.ranks, is_live ? screen.ws_col : std::string::npos);
    std::size_t end = 0;
    for (int row = 1; is_live && row < screen.ws_row && end < view.size(); ++row)
      end = view.find('\n', end) + 1;
    fmt::print("{}", is_live ? "\x1b[H\x1b[J" + view.substr(0, end) : view + '\n');
    std::fflush(stdout);
  }

  Task<> show(JobMonitor& monitor, std::vector<Endpoint> addresses) const {
    const auto pause =
        std::chrono::ceil<Duration>(std::chrono::duration<double>(std::max(interval, 0.1)));
    co_await monitor.find(std::move(addresses));
    co_await monitor.ask_all(pause);
    if (metrics) co_return print_metrics(monitor);
    for (std::int64_t shown = 0; count == 0 || shown < count; ++shown) {
      for (auto& [number, rank] : monitor.ranks) rank.is_fresh = false;
      co_await this_rank().sleep(pause);
      co_await monitor.ask_all(std::min<Duration>(pause, 1s));
      if (!monitor.has_job()) co_return fmt::print("The job has ended.\n");
      print_view(monitor, count != 1);
    }
  }

  int run() const {
    const detail::Settings settings = detail::settings_from_environment();
    detail::Key key{};
    const std::vector<Endpoint> addresses =
        detail::find_job_to_watch(job, settings.secret, settings.insecure, key);
    const auto watch = [&](Rank& /*rank*/) -> Task<> {
      JobMonitor monitor(key, settings.encrypt);
      std::exception_ptr failure;
      try {
        co_await show(monitor, addresses);
      } catch (...) {
        failure = std::current_exception();
      }
      co_await monitor.close();
      if (failure) std::rethrow_exception(failure);
    };
    return rondo::run(watch, {.rank = 0, .size = 1});
  }
};
const Subcommand<Top> top_command("top", "Show a running job rank by rank, and name the straggler");

}  // namespace
}  // namespace rondo::tools
