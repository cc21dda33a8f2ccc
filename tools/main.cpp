#include <rondo/tools/command.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#if __has_include(<CLI/ExtraValidators.hpp>)  // Where later versions keep AsSizeValue.
#include <CLI/ExtraValidators.hpp>
#endif
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <system_error>
#include <type_traits>

namespace rondo::tools {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

// CLI11 reads "[a,b]" as a list of two. A NUL, which no argument can hold, hides the last bracket.
std::string shield(std::string text) { return text.ends_with(']') ? text + '\0' : std::move(text); }
std::string unshield(std::string text) {
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

std::string expand_units(const Option& option, const std::string& text) {
  const std::string refusal =
      fmt::format("{} takes a size such as 512, 200MiB or 1.5G, not '{}'", option.names, text);
  if (text.empty() || text.starts_with('-')) throw UsageError(refusal);
  try {
    const auto in_bytes = [](std::string size) {
      CLI::AsSizeValue(false)(size);
      return size;
    };
    if (text.find('.') == std::string::npos) return in_bytes(text);
    // CLI11 takes only whole numbers of a unit.
    double count = 0;
    const char* end = text.data() + text.size();
    const char* unit = std::from_chars(text.data(), end, count, std::chars_format::fixed).ptr;
    const double unit_bytes = std::stod(in_bytes("1" + std::string(unit, end)));
    if (unit_bytes == 1 || !(count * unit_bytes < 0x1p64)) throw UsageError(refusal);
    return std::to_string(static_cast<std::uint64_t>(count * unit_bytes));
  } catch (const CLI::ValidationError&) {
    throw UsageError(refusal);
  }
}

template <class Number>
Number parse_number(const Option& option, std::string text) {
  if (option.names == "-n" && text == "p") throw UsageError("write -n where mpirun has -np");
  if (option.is_size) text = expand_units(option, text);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw UsageError(fmt::format("{} takes a {}, not '{}'", option.names,
                                 std::is_integral_v<Number> ? "whole number" : "number", text));
  }
  if (const auto bounds = option.bounds) {
    const auto value = static_cast<long double>(number);
    if (!(value >= bounds->first && value <= bounds->second)) {
      throw UsageError(fmt::format("{} must be from {} to {}, not {}", option.names, bounds->first,
                                   bounds->second, text));
    }
  }
  return number;
}

template <class T>
constexpr bool kIsList = false;
template <class T>
constexpr bool kIsList<std::vector<T>> = true;

template <class T>
void store(const Option& option, const std::vector<std::string>& words, T& variable) {
  if constexpr (kIsList<T>) {
    variable.clear();
    for (const std::string& word : words) store(option, {word}, variable.emplace_back());
  } else if constexpr (std::is_arithmetic_v<T>) {
    variable = parse_number<T>(option, unshield(words.back()));
  } else if constexpr (std::is_same_v<T, std::string>) {
    variable = unshield(words.back());
    if (!option.allowed.empty() && std::ranges::count(option.allowed, variable) == 0) {
      throw UsageError(fmt::format("{} is one of {}, not '{}'", option.names,
                                   fmt::join(option.allowed, ", "), variable));
    }
  } else {
    variable = typename T::value_type();
    store(option, words, *variable);
  }
}

CLI::Option* add(CLI::App& parser, const Option& option, bool* flag) {
  return parser.add_flag(option.names, *flag, option.help);
}

template <class T>
CLI::Option* add(CLI::App& parser, const Option& option, T* variable) {
  const CLI::callback_t take = [&option, variable](const std::vector<std::string>& words) {
    store(option, words, *variable);
    return true;
  };
  CLI::Option* added = parser.add_option(option.names, take, option.help);
  if (!option.placeholder.empty()) {
    added->type_name(option.placeholder);
  } else if (!option.allowed.empty()) {
    added->type_name(fmt::format("{}", fmt::join(option.allowed, "|")));
  } else if (!added->get_positional()) {
    added->type_name(option.is_size ? "SIZE" : "VALUE");
  }
  if constexpr (kIsList<T>) {
    if (added->get_positional()) return added->expected(1, -1)->allow_extra_args();
    added->take_all();
    if (!option.is_whole) added->delimiter(',');
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    if (*variable != T()) added->default_str(fmt::to_string(*variable));
  }
  return added;
}

std::string list_examples(const Command& command) {
  std::string text = "Examples:";
  for (const auto& [line, purpose] : command.examples) {
    text += fmt::format("\n  # {}\n  {}", purpose, line);
  }
  return text;
}

/// Adds the values that were left out. It stops where a program and its own arguments begin.
std::vector<std::string> with_implied_values(const Command& command) {
  std::vector<std::string> words = command.arguments;
  for (std::size_t i = 1; i < words.size() && words[i].starts_with('-') && words[i] != "--"; ++i) {
    const auto option = std::ranges::find(command.options, words[i], &Option::names);
    if (option == command.options.end() || std::holds_alternative<bool*>(option->variable))
      continue;
    if (++i; option->takes != nullptr && (i == words.size() || !option->takes(words[i]))) {
      words.insert(words.begin() + static_cast<std::ptrdiff_t>(i), option->implied);
    }
  }
  return words;
}

int run_subcommand(const SubcommandEntry& entry, const std::vector<std::string>& arguments) {
  Command command{.arguments = arguments};
  const std::function<int()> run = entry.prepare(command);

  CLI::App parser(entry.summary, "rondo " + arguments.front());
  parser.footer(list_examples(command));
  for (const Option& option : command.options) {
    CLI::Option* added =
        std::visit([&](auto* variable) { return add(parser, option, variable); }, option.variable);
    added->required(option.is_required);
    if (option.is_hidden) added->group("");
    if (option.is_last) parser.positionals_at_end();
  }

  const std::vector<std::string> words = with_implied_values(command);
  std::vector<std::string> reversed(words.rbegin(), words.rend() - 1);
  std::ranges::transform(reversed, reversed.begin(), shield);
  try {
    parser.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", parser.help());
    return 0;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return run();
}

void print_overview(std::FILE* stream) {
  fmt::print(stream,
             "Runs jobs of many processes on the rondo actor runtime.\n"
             "Usage: rondo SUBCOMMAND [OPTIONS]\n"
             "       rondo --version\n\nSubcommands:\n");
  for (const auto& [name, entry] : subcommands()) {
    fmt::print(stream, "  {:<11}{}\n", name, entry.summary);
  }
  fmt::print(stream, "\n'rondo SUBCOMMAND --help' gives its options, with examples.\n");
}

void print_version() {
  const auto print_feature = [](const char* name, int is_built, const char* purpose) {
    fmt::print("  {:<14}{:<5}{}\n", name, is_built != 0 ? "yes" : "no", purpose);
  };
  fmt::print("rondo {}\n", RONDO_VERSION);
  print_feature("libfabric", HAS_FABRIC, "--transport fabric");
  print_feature("PMIx", HAS_PMIX, "joining a job that mpirun starts");
  print_feature("hwloc", HAS_HWLOC, "--bind");
  print_feature("ONNX", HAS_ONNX, "splitting .onnx models");
  print_feature("ONNX Runtime", HAS_ONNXRUNTIME, "running their parts");
}

int dispatch(const std::vector<std::string>& arguments) {
  if (arguments.empty()) {
    print_overview(stderr);
    return kWrongUsage;
  }
  const std::string& first = arguments.front();
  if (first == "--help" || first == "-h") {
    print_overview(stdout);
    return 0;
  }
  if (first == "--version") {
    print_version();
    return 0;
  }
  const auto found = subcommands().find(first);
  if (found == subcommands().end()) {
    throw UsageError(fmt::format("there is no subcommand '{}'", first));
  }
  return run_subcommand(found->second, arguments);
}

}  // namespace
}  // namespace rondo::tools

int main(int argc, char** argv) {
  using namespace rondo::tools;
  try {
    const int code = dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::system_category(), "cannot write to stdout");
    }
    return code;
  } catch (const UsageError& error) {
    const bool known = subcommands().contains(argv[1]);
    std::fprintf(stderr, "rondo: %s\nSee 'rondo %s%s--help'.\n", error.what(), known ? argv[1] : "",
                 known ? " " : "");
    return kWrongUsage;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rondo: %s\n", error.what());
    return kFailure;
  }
}
