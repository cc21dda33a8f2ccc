#include <rondo/runtime/join/job_file.hpp>
#include <rondo/runtime/join/settings.hpp>
#include <rondo/tools/job_options.hpp>

namespace rondo::tools {
namespace {

bool is_addresses(const std::string& word) {
  return word == detail::kLocalJob ||
         (word.find(':') != std::string::npos && word.find('/') == std::string::npos);
}

struct Run {
  detail::Job job;
  std::optional<std::int64_t> node_rank;
  std::optional<double> grace;

  void declare(Command& command) {
    declare_layout(command, job).required();
    command
        .option("--grace", grace, "How long a rank has to end once told to (3, or 30 if elastic)")
        .range(0, 86'400)
        .value_name("SECONDS");
    command
        .option("--timeout", job.timeout_seconds,
                "Print what the ranks wait for and stop them after this long; 0 is never")
        .range(0, 1'000'000'000)
        .value_name("SECONDS");
    command.option("--keep-going", job.keep_going, "Leave the other ranks running if one fails");
    command
        .option("--replace", job.replacements,
                "Start a newcomer for each rank that dies, up to K in all")
        .range(0, 1'000'000'000)
        .value_name("K");
    command
        .option("--join", job.join,
                "Add the ranks to a running job: by default, yours on this machine")
        .implies(detail::kLocalJob, is_addresses)
        .value_name("[HOST:PORT,...]");
    command
        .option("--port", job.port,
                "Let newcomers on other machines join at this port, and the next ones")
        .range(0, 65'535)
        .value_name("PORT");
    command.option("--nnodes", job.node_count, "How many machines run this command for one job")
        .range(1, 65'536)
        .value_name("N");
    command.option("--node-rank", node_rank, "Which of those machines this is, from 0")
        .range(0, 65'535)
        .value_name("K");
    command.option("--rendezvous", job.rendezvous, "Where the machines meet, on node 0")
        .value_name("HOST:PORT");
    command.option("PROGRAM", job.command, "What each rank runs, with its arguments")
        .required()
        .ends_options();
    command.example("rondo run -n 4 ./pagerank edges.txt", "Four ranks, through shared memory");
    command.example("rondo run -n 2 --bind ./pagerank", "Each on cores of its own");
    command.example("rondo run -n 4 --nodes 0,0,1,1 ./pagerank", "As if on two machines");
    command.example("rondo run -n 2 sh -c 'echo $RONDO_RANK of $RONDO_SIZE'",
                    "Any program will do");
    command.example("rondo run -n 4 --replace 10 python train.py",
                    "An elastic job that stays at four");
    command.example("rondo run -n 2 --join python train.py",
                    "Two more ranks for it, from another shell");
    command.example("rondo run -n 8 --nnodes 2 --node-rank 1 --rendezvous head:7400 ./pagerank",
                    "The second of two machines");
  }

  int run() const {
    if (job.node_count > 1 && (!node_rank || job.rendezvous.empty())) {
      throw UsageError(node_rank ? "--nnodes needs --rendezvous" : "--nnodes needs --node-rank");
    }
    detail::Job here = job;
    here.node_rank = static_cast<int>(node_rank.value_or(0));
    if (here.node_rank >= job.node_count) {
      throw UsageError("--node-rank counts from 0, and must be less than --nnodes");
    }
    here.keep_going |= job.is_elastic();
    constexpr double kTimeForAStep = 30;
    here.grace_seconds = grace.value_or(job.is_elastic() ? kTimeForAStep : job.grace_seconds);
    if (!job.join.empty()) {
      if (!job.rendezvous.empty())
        throw UsageError("--join takes the place of --nnodes and --rendezvous");
      const detail::Settings settings = detail::settings_from_environment();
      here.secret = settings.secret;
      here.join = to_text(detail::find_job(job.join, here.secret, settings.insecure));
    }
    return check_and_launch(here);
  }
};
const Subcommand<Run> run_command("run", "Start the ranks of a job on this machine");

}  // namespace
}  // namespace rondo::tools
