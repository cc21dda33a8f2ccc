#pragma once
#include <rondo/partition/graph/ids/names.hpp>

#include <map>

namespace rondo::graph::detail {

/// The names with the least hashes: a sample that does not favour nodes with many edges.
class NameSample {
 public:
  void offer(std::string_view name, std::uint64_t hash);
  void offer_all(ByteView packed);
  ByteVector packed() const;
  /// The names at which all but the first of that many even ranges start. None if it is empty.
  std::vector<std::string> range_starts(int ranges) const;

 private:
  std::map<std::uint64_t, std::string> by_hash_;
};

/// One long column of names, kept in bounded memory until the names have their ids.
///
/// It is cut into batches whose distinct names fit in the cache. Within a batch a name has a
/// handle, the rows are spooled as handles, and the names are spooled in sorted order. Calls may
/// block.
class NameBatches {
 public:
  NameBatches(const std::filesystem::path& scratch, std::size_t cache_bytes);

  void add(ByteView packed);
  void add(std::span<const std::int64_t> integers, NameKind kind);
  /// Ends the last batch, and frees the cache.
  void close();

  std::int64_t rows() const noexcept { return handles_.rows(); }
  std::size_t batches() const noexcept { return batches_.size(); }
  const NameSample& sample() const noexcept { return sample_; }
  /// The distinct names of a batch, sorted and packed.
  ByteVector names(std::size_t batch) const { return spool_->get(batches_[batch].names); }
  /// Appends the id of each of a batch's rows to `out`. `ids` is in the order of `names(batch)`.
  void write_ids(std::size_t batch, std::span<const NodeId> ids, GrowingColumn& out);

 private:
  struct Batch {
    std::int64_t end_row = 0;
    Spool::Extent names;
    Spool::Extent handles;  // Of the sorted names.
  };
  /// An entry of an open-addressed table. It is free while `handle` is 0.
  struct Entry {
    std::uint32_t hash = 0;
    std::uint32_t handle = 0;
    std::uint32_t offset = 0;  // In `cached_`.
  };

  std::uint32_t handle_of(std::string_view name, std::uint64_t hash);
  std::string_view name_in(const Entry& entry) const;
  void grow_table();
  void close_batch();

  std::size_t cache_bytes_;
  SpoolPtr spool_;
  SpooledColumn handles_;
  std::vector<Batch> batches_;
  NameSample sample_;

  std::vector<Entry> table_;
  ByteVector cached_;
  std::uint32_t cached_names_ = 0;
};

}  // namespace rondo::graph::detail
