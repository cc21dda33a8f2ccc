#pragma once
#include <rondo/tools/command.hpp>

namespace rondo::tools {

/// The options of `rondo split`. Both `rondo` and the `rondo-split` that it hands over to read
/// them.
struct SplitArguments {
  static constexpr const char* kSummary = "Cut a neural network into parts that each fit a device";

  std::string model;
  std::string folder;
  std::vector<std::uint64_t> memory;
  int devices = 0;
  std::string objective;
  std::string strategy = "best";
  std::vector<std::string> dims;
  std::vector<std::string> shapes;
  std::vector<std::string> bytes;
  std::vector<std::string> inputs;
  std::vector<std::string> fixed;
  std::vector<std::string> times;
  std::string live;
  std::string overhead = "on";
  bool force = false;
  bool json = false;

  void declare(Command& command) {
    command.option("MODEL", model, "An ONNX model, or a graph in a .json file").required();
    command.option("-o,--output", folder, "The folder to make (default: only print the plan)")
        .value_name("DIR");
    command.option("--force", force, "Replace the parts that are in DIR");
    command.option("--memory", memory, "Every device's memory, or a list with each one's").size();
    command.option("--devices", devices, "The most devices to use (default: any number)")
        .range(1, 1'000'000)
        .value_name("N");
    command
        .option("--objective", objective,
                "Fewest bytes moved, or an even load (default without --memory)")
        .choices({"bytes", "load"});
    command.option("--strategy", strategy, "The best plan that can be found, or one of Glow's")
        .choices({"best", "glow", "levels"});
    command.option("--dim", dims, "Symbolic sizes to plan for").value_name("NAME=N");
    command.option("--input", inputs, "Example inputs, for sizes that depend on data")
        .value_name("NAME=FILE.npy")
        .whole();
    command.option("--shape", shapes, "Shapes that cannot be inferred")
        .value_name("NAME=[TYPE:]NxN");
    command.option("--bytes", bytes, "Sizes of sequences and strings").value_name("NAME=N");
    command.option("--fix", fixed, "Make constants of inputs, such as the condition of an If")
        .value_name("NAME=N");
    command
        .option("--times", times, "Take the work from a report of rondo infer; a second refines it")
        .value_name("FILE")
        .whole();
    command.option("--overhead", overhead, "Count what ONNX Runtime itself needs")
        .choices({"on", "off"});
    command
        .option("--live", live, "Count intermediate tensors (default: on for ONNX, off for JSON)")
        .choices({"on", "off"});
    command.option("--json", json, "Print plan.json in place of the table");
    command.example("rondo split model.onnx -o parts --memory 200MiB --dim batch=8",
                    "Make parts of at most 200 MiB that move the fewest bytes");
    command.example("rondo split model.onnx -o parts --memory 8G,2G,2G",
                    "Use up to three devices that differ");
    command.example("rondo split model.onnx -o parts --devices 4",
                    "Make four even stages for a pipeline");
  }
};

}  // namespace rondo::tools
