// Gives any bytes to a reader of graphs' files, which the first byte picks. It must refuse them
// with an Error that blames the input, or read the same graph on any number of ranks.
#include <rondo/partition/graph/columns/npy_column.hpp>
#include <rondo/partition/graph/formats/description.hpp>
#include <rondo/partition/graph/formats/source_files.hpp>
#include <rondo/partition/graph/graph.hpp>
#include <rondo/runtime/runtime.hpp>

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

namespace fs = std::filesystem;
namespace graph = rondo::graph;

/// A sound file may state more nodes than the fuzzer has memory for.
constexpr std::int64_t kMostNodes = 10'000;

struct Scratch {
  Scratch() { fs::create_directories(folder); }
  ~Scratch() { fs::remove_all(folder); }

  std::string write(const char* name, std::string_view bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  fs::path folder = fs::temp_directory_path() / ("rondo-fuzz-" + std::to_string(getpid()));
};

void expect_blame(const rondo::Error& error) {
  if (error.code() == rondo::Code::bad_input) return;
  if (error.code() != rondo::Code::invalid_argument) throw error;
}

/// Each edge's ends, sorted, or the error.
std::vector<std::string> outcome_on(int ranks, const graph::Input& input) {
  std::vector<std::string> found;
  rondo::simulate({.ranks = ranks}, [&](rondo::Rank& rank) -> rondo::Task<> {
    const auto world = co_await rondo::Communicator::world(rank);
    const auto part = co_await rondo::attempt(graph::partition(world, input));
    if (!part) {
      expect_blame(part.error());
      found = {"refused"};
      co_return;
    }
    const graph::EdgePart& edges = part.value().edges();
    for (std::size_t i = 0; i < edges.sources().size(); ++i) {
      found.push_back(std::to_string(edges.sources()[i]) + ' ' +
                      std::to_string(edges.destinations()[i]));
    }
  });
  std::ranges::sort(found);
  return found;
}

void read_edges(const std::string& path, const std::string& nodes = "") {
  if (std::ranges::max(graph::detail::SourceFiles({path}, {}, false).preambles[0].nodes) >
      kMostNodes)
    return;
  graph::Input input = graph::Input::file(path);
  const graph::NodeFiles table{.paths = {nodes}};
  if (!nodes.empty()) input.add_files(table);
  if (outcome_on(1, input) != outcome_on(3, input)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  static const Scratch scratch;
  if (size == 0) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 1, size - 1);
  if (data[0] == 'e') read_edges(scratch.write("edges", bytes));
  if (data[0] == 'g') read_edges(scratch.write("edges.graph", bytes));
  if (data[0] == 't' && !bytes.starts_with("\x93"))
    read_edges(scratch.write("edges", "1 2\n"), scratch.write("nodes", bytes));
  if (data[0] == 'n') {
    const auto rows = graph::detail::NpyColumn::open({scratch.write("rows.npy", bytes)});
    graph::detail::ByteVector buffer;
    if (rows->rows() > 0) rows->read(0, std::min(rows->rows(), kMostNodes), buffer);
  }
  if (graph::detail::Request request; data[0] == 'j') {
    graph::detail::add_described(scratch.write("graph.json", bytes), request);
  }
  if (data[0] == 'm') {
    scratch.write("manifest.json", bytes);
    graph::Store(scratch.folder).verify(0);
  }
  return 0;
} catch (const rondo::Error& error) {
  expect_blame(error);
  return 0;
}
