#pragma once
#include <rondo/partition/graph/sample/catalog.hpp>
#include <rondo/partition/graph/sample/routing.hpp>

#include <mutex>

namespace rondo::graph::detail {

/// Keeps the rows of the nodes of one type that are wanted most often. An id can lie in one set of
/// a few places, and takes one from an id that has been wanted less, as in TinyLFU. The counts are
/// approximate, and fade. Any thread may use it.
class RowCache {
 public:
  /// A cache for each node type, or null. Types share `bytes` equally, as far as each has use for
  /// it.
  static std::vector<std::unique_ptr<RowCache>> for_types(const Catalog& catalog,
                                                          std::size_t bytes);
  RowCache(const RowSet& set, std::size_t places);

  /// Copies the rows that it has to `outputs`, and removes them from `wanted`.
  void take(Wanted& wanted, std::span<const Array> outputs);
  /// Offers it the rest, once they are in `outputs`.
  void offer(const Wanted& wanted, std::span<const Array> outputs);

 private:
  std::span<std::int64_t> places_for(std::int64_t id);
  std::array<std::uint8_t*, 2> counters_of(std::int64_t id);
  int count_of(std::int64_t id);
  void count(std::int64_t id);
  void fetch_ahead(const Numbers& ids, std::size_t now);

  std::mutex mutex_;
  /// The id in each place, or -1.
  Numbers ids_;
  std::vector<Array> arrays_;
  std::vector<std::uint8_t> counters_;
  std::size_t counted_ = 0;
};

}  // namespace rondo::graph::detail
