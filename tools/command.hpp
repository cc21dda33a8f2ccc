#pragma once
// A subcommand of `rondo` is one .cpp file in this folder. The build finds it, and nothing else
// needs to change:
//
//   #include <rondo/tools/run_ranks.hpp>  // Or only command.hpp, where no ranks run.
//
//   namespace rondo::tools {
//   namespace {
//
//   struct Count {
//     JobOptions job;
//     std::vector<std::string> files;
//     std::string unit = "lines";
//     bool json = false;
//
//     void declare(Command& command) {
//       command.option("FILES", files, "What to count").required();
//       command.option("-u,--unit", unit, "What counts as one").choices({"lines", "words"});
//       command.option("--json", json, "Print JSON");
//       job.declare(command);  // -n, --transport and --nodes
//       command.example("rondo count -n 4 book.txt", "Count lines on four ranks");
//     }
//     int run() const {
//       return run_ranks(job, [this](Rank& rank) { return count(rank, files, unit, json); });
//     }
//   };
//   const Subcommand<Count> count_command("count", "Count the lines of some files");
//
//   }  // namespace
//   }  // namespace rondo::tools
//
// `run` returns the exit code. A UsageError from it is printed and gives 2, and any other exception
// gives 1. What it does before `run_ranks` happens once before any rank starts, and again in each.
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace rondo::tools {

/// The command line was wrong.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One option or positional argument. Its variable's value beforehand is the default. A `bool` is a
/// flag. A vector takes all remaining arguments if it is positional, and otherwise a list like 1,2.
struct Option {
  using Variable =
      std::variant<bool*, int*, std::int64_t*, std::uint64_t*, double*, std::string*,
                   std::optional<std::int64_t>*, std::optional<double>*, std::vector<int>*,
                   std::vector<std::uint64_t>*, std::vector<std::string>*>;

  Option& required() { return is_required = true, *this; }
  Option& hidden() { return is_hidden = true, *this; }
  /// Takes a number of bytes, such as 512, 4K or 200MiB. The units are powers of 1,024.
  Option& size() { return is_size = true, *this; }
  /// Each value is one item of its list, commas and all, as a path must be.
  Option& whole() { return is_whole = true, *this; }
  /// From this positional argument on, nothing is read as an option.
  Option& ends_options() { return is_last = true, *this; }
  /// Its value may be left out, and is then `word`. What follows it is its value if it `is_value`.
  Option& implies(std::string word, bool (*is_value)(const std::string&)) {
    return implied = std::move(word), takes = is_value, *this;
  }
  Option& choices(std::vector<std::string> words) { return allowed = std::move(words), *this; }
  Option& range(std::int64_t least, std::int64_t most) { return bounds = {least, most}, *this; }
  /// What the help calls the value, such as DIR.
  Option& value_name(std::string name) { return placeholder = std::move(name), *this; }

  std::string names;
  Variable variable;
  std::string help;
  std::string placeholder;
  std::vector<std::string> allowed;
  std::optional<std::pair<std::int64_t, std::int64_t>> bounds;
  std::string implied;
  bool (*takes)(const std::string&) = nullptr;
  bool is_required = false;
  bool is_hidden = false;
  bool is_size = false;
  bool is_whole = false;
  bool is_last = false;
};

/// What a subcommand accepts, as plain data. Only main.cpp sees the parser, which is slow to
/// compile.
struct Command {
  /// NAMES is like "-o,--output", or one word without a dash for a positional argument.
  template <class T>
  Option& option(std::string names, T& variable, std::string help) {
    return options.emplace_back(Option{std::move(names), &variable, std::move(help)});
  }
  void example(std::string line, std::string purpose) {
    examples.emplace_back(std::move(line), std::move(purpose));
  }

  std::vector<std::string> arguments;  ///< As typed, from the subcommand's name on.
  std::deque<Option> options;
  std::vector<std::pair<std::string, std::string>> examples;
};

struct SubcommandEntry {
  std::string summary;
  /// Declares the options, and returns what to call once they are parsed.
  std::function<int()> (*prepare)(Command&);
};

inline std::map<std::string, SubcommandEntry>& subcommands() {
  static std::map<std::string, SubcommandEntry> by_name;
  return by_name;
}

/// Adds TOOL, a struct with `declare(Command&)` and `run()`, to the command at start-up.
template <class Tool>
struct Subcommand {
  Subcommand(const char* name, const char* summary) { subcommands()[name] = {summary, prepare}; }

  static std::function<int()> prepare(Command& command) {
    auto tool = std::make_shared<Tool>();
    tool->declare(command);
    return [tool] { return tool->run(); };
  }
};

}  // namespace rondo::tools
