#pragma once
// Runs the partitioner on several ranks inside the test.
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/part.hpp>
#include <rondo/runtime/error.hpp>

#include <filesystem>
#include <functional>
#include <optional>
#include <set>

#include "reference.hpp"

namespace rondo::test {

/// `Input::add` for a temporary, which g++ 12 is refused. No test has one inside a `co_await`.
inline void add_to(graph::Input& input, graph::Batch batch) { input.add(moved(batch)); }

struct Setting {
  int ranks = 1;
  std::string transport = "sim";
  std::uint64_t seed = 0;
  graph::TextOptions text;
  std::optional<std::int64_t> num_nodes;
  graph::PartitionOptions options;
  /// Where to write. If empty, the parts stay in memory.
  std::string folder;
  /// Whether to fill in `Outcome::parts`, which takes a string for each node.
  bool plain = true;
};

struct Outcome {
  /// From memory, or through the loader.
  std::vector<graph::Part> whole;
  /// The names and edges of a homogeneous graph. A folder's are checked without the loader too.
  PlainParts parts;
  std::vector<std::int64_t> node_bounds;
  std::vector<std::int64_t> edge_bounds;
  std::string log;
  /// What every rank threw, or empty. `partition_on_ranks` throws if the ranks differ in this.
  std::string error;
  std::optional<Code> code;

  /// Takes a folder's name out of the messages.
  void forget(const std::string& folder);
};

Outcome partition_on_ranks(const std::function<graph::Input(int rank)>& input,
                           const Setting& setting);
Outcome partition_files(const std::vector<std::string>& paths, const Setting& setting = {});
/// Every rank gives a copy of `input`.
Outcome partition_input(const graph::Input& input, const Setting& setting = {});
/// Messages call the file "edges".
Outcome partition_text(const std::string& text, const Setting& setting = {});

/// What each rank fetched, or the error that all threw.
struct Fetched {
  std::vector<std::vector<std::string>> names;
  std::vector<graph::Array> features;
  std::string error;
};
/// Rank r holds `parts[r]`, and asks for the names and then the features of `wanted[r]`.
Fetched fetch_on_ranks(const std::vector<graph::Part>& parts,
                       const std::vector<std::vector<graph::NodeId>>& wanted,
                       const std::string& type = "", const std::string& transport = "sim");

using Entries = std::set<std::string>;

inline Entries entries_of(const std::filesystem::path& folder) {
  Entries names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.insert(entry.path().filename());
  }
  return names;
}

template <class T>
std::vector<T> values_of(const graph::Array& array) {
  return {array.values<T>().begin(), array.values<T>().end()};
}

/// Writes `folder` on three ranks, of which the seed picks one to die at some step. Gives what the
/// survivors threw, or nothing if the death came too late to matter.
std::optional<Error> partition_with_a_death(const std::string& path, const std::string& folder,
                                            std::uint64_t seed);

/// Partitions on three ranks with a timeout of 10 s, while rank 1 stops for an hour from that share
/// of the job's usual time. Gives what rank 0 threw, if that was within a minute.
std::optional<Error> partition_with_a_pause(const std::string& path, double share);

/// One rank's part of the edges 0>1 and 2>0, which are written inside the `co_await`.
PlainPart partition_temporaries();

}  // namespace rondo::test
