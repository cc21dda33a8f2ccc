#pragma once
// Runs the partitioner on several ranks inside the test.
#include <rondo/partition/graph/input.hpp>
#include <rondo/runtime/error.hpp>

#include <functional>
#include <optional>

#include "reference.hpp"

namespace rondo::test {

struct Setting {
  int ranks = 1;
  std::string transport = "sim";
  std::uint64_t seed = 0;
  graph::TextOptions text;
  graph::PartitionOptions options;
  /// Where to write. If empty, the parts stay in memory.
  std::string folder;
};

struct Outcome {
  PlainParts parts;
  std::vector<std::int64_t> node_bounds;
  std::vector<std::int64_t> edge_bounds;
  std::string log;
  /// What every rank threw, or empty. `partition_on_ranks` throws if the ranks differ in this.
  std::string error;
  std::optional<Code> code;
};

Outcome partition_on_ranks(const std::function<graph::Input(int rank)>& input,
                           const Setting& setting);
Outcome partition_files(const std::vector<std::string>& paths, const Setting& setting = {});
/// Messages call the file "edges".
Outcome partition_text(const std::string& text, const Setting& setting = {});

/// What `names_of` gives each rank, or the text of its error, when rank r asks for `wanted[r]`.
std::vector<std::vector<std::string>> names_on_ranks(
    const std::string& path, const std::vector<std::vector<graph::NodeId>>& wanted);

/// Writes `folder` on three ranks, of which the seed picks one to die at some step. Gives what the
/// survivors threw, or nothing if the death came too late to matter.
std::optional<Error> partition_with_a_death(const std::string& path, const std::string& folder,
                                            std::uint64_t seed);

/// One rank's part of the edges 0>1 and 2>0, which are written inside the `co_await`.
PlainPart partition_temporaries();

}  // namespace rondo::test
