#pragma once
#include <rondo/partition/graph/shuffle/outputs.hpp>
#include <rondo/partition/graph/shuffle/owner.hpp>
#include <rondo/partition/graph/shuffle/table.hpp>

namespace rondo::graph::detail {

/// Where one column of a table goes in one part.
struct Slot {
  const Output* output = nullptr;
  std::uint64_t offset = 0;
};

/// Takes every rank's rows of one table to their owners, where they end up in input order.
///
/// The ranks first exchange how many rows each has for each part. That gives every chunk its place,
/// so it is written once, and the order of arrival makes no difference.
class Shipment {
 public:
  /// `nodes` says which part owns a key, and `hosts` which rank makes a part.
  Shipment(Context& context, Table table, const RangeBook& nodes, const RangeBook& hosts);

  /// Gives how many rows each part gets.
  Task<RangeBook> count();
  /// The rank that a part's row comes from.
  int sender_of(int part, std::int64_t row) const;

  /// Sends tables that are counted and have their slots. All of them advance at one pace, so a
  /// rank's memory goes evenly from its input to its result, whichever tables either is in.
  static Task<> send_together(Context& context, std::vector<Shipment*> shipments);

  /// A slot for each column of each part of this rank, unless this rank has failed.
  std::vector<std::vector<Slot>> slots;

 private:
  static Task<> send_rounds(Owners& owners, const std::vector<Shipment*>& shipments,
                            std::uint64_t bytes);
  /// Sends blocks until `end` of them are done, as the `table`-th of its company.
  Task<> send_blocks(Owners& owners, std::size_t table, std::int64_t end);
  void make_chunks(std::int64_t block, std::vector<Chunk>& remote);
  /// Writes the loaded rows of a part of this rank, which need no chunk.
  void keep(int part, std::int64_t row);
  void place(const Chunk& chunk);

  Context& context_;
  Table table_;
  const RangeBook& nodes_;
  const RangeBook& hosts_;
  /// While it is being sent.
  PageRecycler* pages_ = nullptr;

  std::int64_t block_rows_;
  std::int64_t blocks_;
  std::int64_t blocks_done_ = 0;
  /// Where this rank starts, to go round from there. If every rank's rows are sorted, the ranks
  /// then do not all fill one part at a time.
  std::int64_t first_block_;
  std::vector<Numbers> sender_to_part_;
  std::int64_t total_rows_ = 0;
  /// In each part, the place of this rank's first row and of its next.
  Numbers first_row_;
  Numbers next_row_;
  /// For `keep` and for `place`, which may run side by side.
  ByteVector spare_;
  ByteVector widened_;
};

}  // namespace rondo::graph::detail
