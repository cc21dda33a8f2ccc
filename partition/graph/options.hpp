#pragma once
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

/// How to read text edge lists. What is left unset is worked out from each file's first lines.
struct TextOptions {
  /// Whether the first row names the columns.
  std::optional<bool> header;
  /// What stands between columns. A space stands for any run of spaces and tabs.
  std::optional<char> separator;
  /// If set, ids are row numbers below this, and nodes without an edge are kept.
  std::optional<std::int64_t> num_nodes;
};

/// How to partition. The result depends on `by` alone; the sizes only trade memory for speed.
/// All ranks must choose the same, apart from the log.
struct PartitionOptions {
  /// An edge goes to the owner of this end.
  End by = End::source;
  /// Where rank 0 says, in whole lines, how the input was understood. It must outlive the call.
  std::ostream* log = nullptr;
  /// The most bytes in a chunk. Large jobs use less, as a rank fills chunks for all owners at once.
  std::size_t chunk_bytes = std::size_t{256} << 10;
  /// About the most memory that a rank spends on the names of nodes that are not its own.
  std::size_t name_cache_bytes = std::size_t{64} << 20;
};

}  // namespace rondo::graph
