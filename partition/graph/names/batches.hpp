#pragma once
#include <rondo/partition/graph/names/edge_spool.hpp>

#include <map>
#include <string>
#include <string_view>

namespace rondo::graph::detail {

/// Edges between named nodes, kept in bounded memory until the names have their ids.
///
/// Edges are cut into batches whose distinct names fit in the cache. Within a batch a name has a
/// handle, the edges are spooled as handles, and the names are spooled in sorted order. Once
/// `set_ids` has been called for every batch, the edges read back as ids.
///
/// `Name` is `std::string`, or `std::uint64_t` for integers. Calls may block.
template <class Name>
class NameBatches final : public EdgeSource {
 public:
  using View = std::conditional_t<std::is_same_v<Name, std::string>, std::string_view, Name>;

  NameBatches(const std::filesystem::path& scratch, std::size_t cache_bytes);

  void add(View source, View destination);
  /// Ends the last batch, and frees the cache.
  void close();

  std::size_t batches() const noexcept { return batches_.size(); }
  /// The distinct names of a batch, sorted.
  std::vector<Name> names(std::size_t batch) const;
  /// `ids` is in the order of `names(batch)`.
  void set_ids(std::size_t batch, std::span<const NodeId> ids);
  /// The names with the least hashes: a sample that does not favour nodes with many edges.
  std::vector<Name> sample() const;

  std::size_t blocks() const override { return handles_.blocks(); }
  std::span<const NodeId> read(std::size_t block, End end, std::vector<NodeId>& buffer) override;

 private:
  struct Batch {
    std::size_t end_block = 0;
    Spool::Extent names;    // Packed, sorted.
    Spool::Extent handles;  // Of the sorted names.
    Spool::Extent ids;      // By handle.
  };
  /// An entry of an open-addressed table. It is free while `handle` is 0.
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t handle = 0;
  };

  struct Hashed {
    Name name{};
    std::uint64_t hash = 0;
  };

  void take_waiting();
  std::uint32_t handle_of(const Hashed& node);
  void grow_table();
  void close_batch();

  std::size_t cache_bytes_;
  EdgeSpool handles_;
  Spool spool_;
  std::vector<Batch> batches_;
  std::map<std::uint64_t, Name> sample_;

  /// Ends of edges whose slots are on their way from memory. Looking each up at once would wait
  /// for two cache misses in turn.
  std::array<Hashed, 64> waiting_;
  std::size_t waiting_ends_ = 0;

  std::vector<Slot> table_;
  std::vector<Name> cached_;  // Handle h is at h - 1.
  std::size_t cached_bytes_ = 0;

  const Batch* loaded_ = nullptr;
  std::vector<NodeId> loaded_ids_;
};

/// Sorts `names` and keeps those that a sample of all of them would hold. Applied to the samples
/// of several ranks, it gives an even sample of their distinct names.
template <class Name>
void thin_sample(std::vector<Name>& names);

}  // namespace rondo::graph::detail
