#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>

// These structs own nothing, so they are safe to write inside a `co_await` on g++ 12.

namespace rondo::graph {

/// The `operation()` of an `Error` that every rank throws alike. One rank can report it for all,
/// and the communicator still works afterwards.
inline constexpr std::string_view kOperation = "partition";

/// One of the two nodes of an edge.
enum class End : std::uint8_t { source, destination };

/// How nodes are given to parts. `ranges` keeps the order of their ids. `mincut` keeps neighbours
/// together, and renumbers the nodes. It ignores directions, loops and supervision edges, adds up
/// repeated edges, and leaves a part empty only if there are fewer nodes than parts.
enum class Method : std::uint8_t { ranges, mincut };

/// What the parts should have equally many of. `Method::mincut` takes several, joined by `|`, and
/// balances nodes unless it is told only to balance edges.
enum class Balance : std::uint8_t {
  nodes = 1,
  edges = 2,
  training = 4,  ///< The nodes whose array `kTrainMask` is above 0, of each type that has one.
  types = 8,     ///< The nodes of each type.
};
inline constexpr std::string_view kTrainMask = "train_mask";

constexpr Balance operator|(Balance some, Balance more) {
  return static_cast<Balance>(static_cast<unsigned>(some) | static_cast<unsigned>(more));
}
constexpr bool has(Balance all, Balance one) { return (all | one) == all; }
/// Their names, in the order of their bits.
inline constexpr std::array<std::string_view, 4> kBalances{"nodes", "edges", "training", "types"};

/// The formats of text. An edge list has one edge a row. `two_rows` has one of sources, and one of
/// destinations.
enum class Format : std::uint8_t { edges, matrix_market, metis, two_rows };

/// What the names of nodes are. As numbers, `7` and `007` are one node. As text they are two, and
/// `NA` is a node like any other.
enum class Names : std::uint8_t { numbers, text };

/// How to read files. What is left unset is worked out from each file, or refused if it is in
/// doubt.
struct TextOptions {
  /// Whether the first row names the columns.
  std::optional<bool> header;
  /// What stands between columns. A space stands for any run of spaces and tabs.
  std::optional<char> separator;
  /// The decimal mark of features: '.' or ','. The other may then group digits.
  std::optional<char> decimal;
  /// Keeps features as float32 in place of float64.
  bool float32 = false;
  /// In place of what the file's extension says.
  std::optional<Format> format;
  /// Whether lines that start with `#` or `%` are comments.
  std::optional<bool> comments;
  /// Accepts a file that has another number of edges than it states.
  bool ignore_counts = false;
  /// These two hold for all files that name nodes of the same types.
  std::optional<Names> names;
  /// Where ids are row numbers, the id of the first row: 0 or 1.
  std::optional<int> first_id;

  /// The options that do not describe one file's layout, and so suit the graph's other files too.
  TextOptions for_other_files() const {
    return {.decimal = decimal,
            .float32 = float32,
            .comments = comments,
            .ignore_counts = ignore_counts,
            .names = names,
            .first_id = first_id};
  }
};

/// How to partition. All ranks must choose the same, apart from `scratch`, `log` and `progress`.
/// What these point to must outlive the call.
struct PartitionOptions {
  /// An edge goes to the owner of this end.
  End by = End::source;
  /// These two hold for each node type that has no table of owners. With `mincut`, none may have
  /// one.
  Method method = Method::ranges;
  Balance balance = Balance::nodes;
  /// For `mincut`: by what share a part may exceed the mean of each thing that is balanced. The
  /// mean rounded up is always allowed.
  double imbalance = 0.03;
  /// For `mincut`: the feature that says what it costs to cut an edge, by its label or by its
  /// number from 1. If empty, and in types that lack it, every edge costs 1.
  std::string_view edge_weights;
  /// For `mincut`: another seed gives another cut.
  std::uint64_t seed = 0;
  /// Follows each message edge but a loop by its reverse, with the same features. Between two node
  /// types, the reverses form a relation of their own, "rev_RELATION".
  bool undirected = false;
  /// Gives message edges as `Csr` too.
  bool csr = false;

  /// For `partition_into`: how many parts to write. 0 is as many as the tables of owners have, or
  /// else one a rank.
  int parts = 0;
  /// For `partition_into`: replaces a store that holds none of the input files, with all that is in
  /// it, once the new one is whole.
  bool force = false;
  /// The folder for spooled input. If empty, it is the output's, or else `TMPDIR`.
  std::string_view scratch;

  /// Where rank 0 says, in whole lines, how the input was understood and how it was cut.
  std::ostream* log = nullptr;
  /// Whether `log` is a terminal, on which a run of over a second keeps a line of progress.
  bool progress = false;

  // These two tune speed and memory, and have no effect on the result.

  /// The approximate size of the chunks in which rows travel between ranks.
  std::size_t chunk_bytes = std::size_t{256} << 10;
  /// About the most memory that a rank spends on the names of nodes that are not its own.
  std::size_t name_cache_bytes = std::size_t{64} << 20;
};

}  // namespace rondo::graph
