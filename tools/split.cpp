// The splitter is a program of its own beside this one, so that other subcommands neither build it
// nor wait for ONNX and protobuf to load.
#include <rondo/tools/program_beside.hpp>
#include <rondo/tools/split/arguments.hpp>

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace rondo::tools {
namespace {

struct HandOver {
  SplitArguments parsed;
  std::vector<std::string> words;

  void declare(Command& command) {
    parsed.declare(command);
    words = command.arguments;
  }

  int run() {
    std::string program = program_beside("rondo-split");
    std::vector<char*> argv = {program.data()};
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    ::execv(program.c_str(), argv.data());
    throw std::system_error(errno, std::system_category(), program);
  }
};

const Subcommand<HandOver> split_command("split", SplitArguments::kSummary);

}  // namespace
}  // namespace rondo::tools
