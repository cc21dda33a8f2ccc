#pragma once
#include <rondo/partition/graph/part.hpp>

#include <memory>
#include <string>
#include <vector>

namespace rondo::graph {

namespace detail {
struct OpenStore;
}  // namespace detail

/// The size of one stored part, over all types. Supervision edges count only as bytes.
struct PartStatistics {
  std::int64_t nodes = 0;
  std::int64_t edges = 0;
  /// The edges that have an end in another part.
  std::int64_t cut_edges = 0;
  std::uint64_t bytes = 0;
  /// The nodes of other parts at the ends of those edges, and how many of them each part owns, for
  /// those that own any.
  std::int64_t halo_nodes = 0;
  std::map<int, std::int64_t> halo_by_owner;
  /// By type, for each that has a `kTrainMask` of one number a node.
  std::map<std::string, std::int64_t> training_nodes;
};

/// A folder that `partition_into` wrote. It needs no job. Every call blocks, and throws
/// `Code::bad_input`, naming the file, for what is missing, damaged or of a later version, and
/// `Code::invalid_argument` for a part that does not exist.
class Store {
 public:
  /// Reads the manifest.
  explicit Store(std::string folder);

  /// The books. The reference lasts as long as any copy of the store.
  const Summary& summary() const noexcept;
  /// Maps a part's arrays, read-only, and checks their sizes and shapes but not their contents.
  /// They last as long as any copy of them, even if the folder is replaced.
  Part load_part(int part) const;
  /// Reads the part's edges to count those that are cut.
  PartStatistics statistics(int part) const;
  /// The part of each node of a type, in the order of their names, as METIS lists them and as
  /// `Input::set_owners` takes them.
  TableBook owners(std::string_view type = {}) const;
  /// Reads all files of a part, and gives a line for each that is not as it was written.
  std::vector<std::string> verify(int part) const;
  /// Whether another store has taken this one's place. All calls that read then throw, so that
  /// nothing comes from both.
  bool replaced() const;

 private:
  std::shared_ptr<const detail::OpenStore> open_;
};

}  // namespace rondo::graph
