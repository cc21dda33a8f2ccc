#include <rondo/tools/job_options.hpp>

namespace rondo::tools {
namespace {

struct Run {
  detail::Job job;

  void declare(Command& command) {
    declare_layout(command, job).required();
    command.option("--grace", job.grace_seconds, "How long a rank has to end once it is told to")
        .range(0, 86'400)
        .value_name("SECONDS");
    command
        .option("--timeout", job.timeout_seconds,
                "Print what the ranks wait for and stop them after this long; 0 is never")
        .range(0, 1'000'000'000)
        .value_name("SECONDS");
    command.option("PROGRAM", job.command, "What each rank runs, with its arguments")
        .required()
        .ends_options();
    command.example("rondo run -n 4 ./pagerank edges.txt", "Four ranks, through shared memory");
    command.example("rondo run -n 4 --nodes 0,0,1,1 ./pagerank", "As if on two machines");
    command.example("rondo run -n 2 sh -c 'echo $RONDO_RANK of $RONDO_SIZE'",
                    "Any program will do");
  }
  int run() const { return check_and_launch(job); }
};
const Subcommand<Run> registered("run", "Start the ranks of a job on this machine");

}  // namespace
}  // namespace rondo::tools
