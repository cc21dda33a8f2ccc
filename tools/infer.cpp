#include <rondo/partition/dag/engine/files.hpp>
#include <rondo/partition/dag/pipeline.hpp>
#include <rondo/partition/io/staged_folder.hpp>
#include <rondo/tools/model_inputs.hpp>
#include <rondo/tools/run_ranks.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::tools {
namespace {

namespace fs = std::filesystem;

/// An output may be called anything, but its file must stay in the folder.
std::string file_for(const std::string& output) {
  std::string name;
  for (const char letter : output) {
    const bool is_plain =
        letter != '/' && letter != '%' && static_cast<unsigned char>(letter) >= ' ';
    name += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<int>(letter));
  }
  return name + ".npy";
}

struct Infer {
  JobOptions job;
  std::string parts;
  std::vector<std::string> input_files;
  std::string folder;
  std::string report_file;
  bool force = false;
  int repeat = 1;
  PipelineOptions options;

  void declare(Command& command) {
    command.option("PARTS", parts, "A folder that rondo split has made").required();
    command.option("--input", input_files, "One of the model's inputs")
        .value_name("NAME=FILE.npy")
        .whole();
    command.option("-o,--output", folder, "The folder to make, with OUTPUT.npy for each output")
        .value_name("DIR");
    command.option("--force", force, "Replace the outputs that are in DIR");
    command.option("--threads", options.threads, "For each rank (default: its share of the cores)")
        .range(1, 4096)
        .value_name("N");
    command.option("--repeat", repeat, "Run the batch so many times, to time the stages")
        .range(1, 1'000'000'000)
        .value_name("N");
    command
        .option("--report", report_file,
                "Write the stages' times and bytes, for rondo split --times")
        .value_name("FILE");
    job.declare(command);
    command.example("rondo infer parts -n 3 --input image=cat.npy -o results",
                    "Run a model of three parts on three ranks");
    command.example("rondo infer parts --input image=cat.npy --repeat 20 --report times.json",
                    "Time the parts, in one process");
  }

  /// Only a folder of this model's outputs may go. Their names are known once it has run.
  std::string objection_to_replacing(const fs::path& target, const dag::Values& outputs) const {
    const auto may_be_output = [&](const fs::directory_entry& entry) {
      const auto is_its_file = [&](const auto& output) {
        return entry.path().filename() == file_for(output.first);
      };
      return entry.is_regular_file() && entry.path().extension() == ".npy" &&
             (outputs.empty() || std::ranges::any_of(outputs, is_its_file));
    };
    if (!fs::is_directory(target) ||
        !std::all_of(fs::directory_iterator(target), fs::directory_iterator(), may_be_output)) {
      return dag::detail::object_to_anything(target);
    }
    std::vector<fs::path> inputs;
    inputs.reserve(input_files.size());
    for (const std::string& setting : input_files)
      inputs.emplace_back(name_and_file(setting).second);
    return io::objection_to_replacing(target, force, inputs);
  }

  Task<> feed(Pipeline pipeline) const {
    dag::Values outputs;
    const auto objection = [&](const fs::path& at) { return objection_to_replacing(at, outputs); };
    std::optional<io::StagedFolder> draft;
    if (!folder.empty()) draft.emplace(folder, objection);
    if (!report_file.empty() && !fs::is_directory(fs::absolute(report_file).parent_path())) {
      throw Error(Code::invalid_argument, "there is no folder for " + report_file);
    }
    const dag::Values inputs = read_inputs(input_files);
    int begun = 0;
    int ended = 0;
    const auto next = [&] { return begun++ < repeat ? std::optional(inputs) : std::nullopt; };
    const auto keep_last = [&](dag::Values made) {
      if (++ended == repeat) outputs = std::move(made);
    };
    co_await pipeline.map(next, keep_last);

    const dag::Report report = co_await pipeline.report();
    if (draft) {
      for (const auto& [name, value] : outputs) value.write_npy(draft->path() / file_for(name));
      draft->publish();
    }
    for (const auto& [name, value] : outputs) fmt::print("{}: {}\n", name, value.description());
    fmt::print("\n{}", report.table());
    if (!report_file.empty()) dag::detail::write_text(report_file, report.json());
  }

  /// Only rank 0 reports a failure, and exits with it.
  Task<> infer(Rank& rank, bool& failed) const {
    const Communicator world = co_await Communicator::world(rank);
    const Result<Pipeline> pipeline = co_await attempt(Pipeline::open(world, parts, options));
    std::optional<Error> failure;
    if (!pipeline) {
      failure = pipeline.error();
    } else if (world.rank() == 0) {
      if (const Result<> fed = co_await attempt(feed(*pipeline)); !fed) failure = fed.error();
    }
    if (failure && failure->code() == Code::rank_lost) throw Error(*failure);
    failed = failure && world.rank() == 0;
    if (failed) fmt::print(stderr, "rondo: {}\n", failure->what());
    if (pipeline) co_await pipeline->close();
  }

  int run() const {
    bool failed = false;
    for (const std::string& setting : input_files) name_and_file(setting);
    const int code = run_ranks(job, [&](Rank& rank) { return infer(rank, failed); });
    return failed ? 1 : code;
  }
};

const Subcommand<Infer> infer_command("infer", "Run the parts of a split model, in ONNX Runtime");

}  // namespace
}  // namespace rondo::tools
