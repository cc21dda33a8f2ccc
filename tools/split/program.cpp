#include <rondo/partition/dag/io/model.hpp>
#include <rondo/tools/model_inputs.hpp>
#include <rondo/tools/split/arguments.hpp>

#include <fmt/core.h>

#include <charconv>

namespace rondo::tools {
namespace {

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

std::optional<dag::Shape> shape_from(std::string_view text) {
  dag::Shape shape;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    shape.type = text.substr(0, colon);
    text.remove_prefix(colon + 1);
  }
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("xX", start), text.size());
    const std::optional<std::int64_t> dim = whole_number(text.substr(start, end - start));
    if (!dim) return std::nullopt;
    shape.dims.push_back(*dim);
    start = end + 1;
  }
  return shape;
}

/// Reads settings like NAME=VALUE into `values`. `usage` says what they should look like.
template <class Value, class Parse>
void read_settings(const std::vector<std::string>& settings, std::map<std::string, Value>& values,
                   Parse parse, const char* usage) {
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.rfind('=');
    const auto value = parse(std::string_view(setting).substr(equals + 1));
    if (equals == std::string::npos || !value) {
      throw UsageError(fmt::format("{}, not '{}'", usage, setting));
    }
    values[setting.substr(0, equals)] = *value;
  }
}

struct Split : SplitArguments {
  dag::ReadOptions read_options() const {
    dag::ReadOptions options;
    read_settings(dims, options.dims, whole_number, "--dim takes a size such as batch=8");
    read_settings(shapes, options.shapes, shape_from,
                  "--shape takes a shape such as image=1x3x224x224 or ids=int64:8x128");
    read_settings(bytes, options.bytes, whole_number, "--bytes takes a size such as words=4096");
    read_settings(fixed, options.fixed, whole_number, "--fix takes a number such as use_cache=1");
    options.inputs = read_inputs(inputs);
    options.times.assign(times.begin(), times.end());
    options.count_overhead = overhead == "on";
    if (!live.empty()) options.count_live = live == "on";
    return options;
  }

  dag::SplitOptions split_options() const {
    const bool evens_load = objective.empty() ? memory.empty() && devices > 0 : objective == "load";
    if (memory.empty() && !evens_load) {
      throw UsageError(
          "give --memory SIZE for parts that fit it, or --devices N alone for even stages");
    }
    return {.memory = memory,
            .devices = devices,
            .strategy = strategy == "best"   ? dag::Strategy::best
                        : strategy == "glow" ? dag::Strategy::glow
                                             : dag::Strategy::levels,
            .objective = evens_load ? dag::Objective::load : dag::Objective::bytes};
  }

  int run() const {
    const dag::SplitOptions options = split_options();
    const dag::Model source = as_usage([&] { return dag::Model::read(model, read_options()); });
    const dag::Plan plan = as_usage([&] { return dag::split(source.graph(), options); });
    if (folder.empty()) {
      fmt::print("{}", json ? source.json(plan) : source.table(plan));
    } else {
      const std::string written = source.write(plan, folder, force);
      fmt::print("{}", json ? written : source.table(plan));
    }
    return 0;
  }

  /// Calls `step`, whose invalid arguments are the command line's fault.
  template <class Step>
  static std::invoke_result_t<Step> as_usage(Step step) {
    try {
      return step();
    } catch (const dag::Error& error) {
      if (error.code() == dag::Code::invalid_argument) throw UsageError(error.what());
      throw;
    }
  }
};

const Subcommand<Split> split_command("split", SplitArguments::kSummary);

}  // namespace
}  // namespace rondo::tools
