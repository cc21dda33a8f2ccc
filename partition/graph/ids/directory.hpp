#pragma once
#include <rondo/partition/graph/ids/names.hpp>
#include <rondo/partition/graph/shuffle/chunk.hpp>

namespace rondo::graph::detail {

/// The distinct names of one range of the sorted order. They arrive as sorted, packed runs.
class NameDirectory {
 public:
  /// Runs of like size are merged at once, so each name is merged only a few times, and repeats
  /// never pile up.
  void add(ByteVector run);
  /// Called once all names are in. Throws `Code::bad_input` if a number has two spellings.
  void seal(NameKind kind);

  std::int64_t size() const noexcept { return std::ssize(starts_); }
  /// The most bytes that a name takes in an array.
  std::size_t widest() const noexcept { return widest_; }
  std::string_view name(std::int64_t place) const;
  /// `first` plus the place of each name of a run, as int64.
  ByteVector ids_of(ByteView run, NodeId first) const;

 private:
  void merge();

  std::vector<ByteVector> runs_{1};
  Numbers starts_;
  std::size_t widest_ = 0;
};

/// Cuts a run into chunks. A chunk's `part` is its range, of which all but the first start at
/// `range_starts`, and its `row` is the place of its first name in the run.
std::vector<Chunk> cut_run(ByteView run, const std::vector<std::string>& range_starts,
                           std::size_t chunk_bytes);

}  // namespace rondo::graph::detail
