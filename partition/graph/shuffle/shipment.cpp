#include <rondo/partition/graph/columns/ids.hpp>
#include <rondo/partition/graph/shuffle/shipment.hpp>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kMostBlockBytes = std::size_t{4} << 20;

}  // namespace

Shipment::Shipment(Context& context, Table table, const RangeBook& nodes, const RangeBook& hosts)
    : context_(context), table_(std::move(table)), nodes_(nodes), hosts_(hosts) {
  const std::size_t bytes =
      std::min(kMostBlockBytes, context.options().chunk_bytes * nodes.parts());
  block_rows_ = std::max<std::int64_t>(1, bytes / std::max(table_.row_bytes(), sizeof(NodeId)));
  blocks_ = (table_.rows() + block_rows_ - 1) / block_rows_;
  first_block_ = blocks_ * context.rank() / context.size();
}

Task<RangeBook> Shipment::count() {
  const std::int64_t skipped = first_block_ * block_rows_;
  Numbers mine(nodes_.parts());
  co_await context_.worker.sweep(skipped, [&](std::int64_t first, std::int64_t count) {
    table_.count(first, count, nodes_, mine);
  });
  next_row_ = mine;
  co_await context_.worker.sweep(table_.rows() - skipped,
                                 [&](std::int64_t first, std::int64_t count) {
                                   table_.count(skipped + first, count, nodes_, mine);
                                 });
  sender_to_part_ = co_await context_.gather(mine);

  // A part's rows lie in the order of their senders, which is the order of the input.
  Numbers sizes(nodes_.parts());
  for (int sender = 0; sender < context_.size(); ++sender) {
    if (sender == context_.rank()) first_row_ = sizes;
    for (int part = 0; part < nodes_.parts(); ++part) sizes[part] += sender_to_part_[sender][part];
  }
  for (int part = 0; part < nodes_.parts(); ++part) next_row_[part] += first_row_[part];
  table_.free_buffers();
  const RangeBook book = RangeBook::of_sizes(sizes);
  total_rows_ = book.total();
  co_return book;
}

int Shipment::sender_of(int part, std::int64_t row) const {
  int sender = 0;
  while ((row -= sender_to_part_[sender][part]) >= 0) ++sender;
  return sender;
}

Task<> Shipment::send_together(Context& context, std::vector<Shipment*> shipments) {
  std::uint64_t bytes = 0;
  std::size_t columns = 0;
  for (const Shipment* one : shipments) {
    bytes += one->total_rows_ * one->table_.row_bytes();
    columns += one->table_.widths().size();
  }
  // A column is read at one place, and written at one for each sender. Off the loop, sending and
  // placing run side by side.
  PageRecycler pages = context.worker.stays_on_loop
                           ? PageRecycler(bytes / context.size(), columns * (context.size() + 1))
                           : PageRecycler();
  for (Shipment* one : shipments) one->pages_ = &pages;

  const auto take = [&](Chunk& chunk) {
    shipments[chunk.table]->place(chunk);
    return ByteVector();
  };
  co_await serve(context, take,
                 [&](Owners& owners) { return send_rounds(owners, shipments, bytes); });
}

// The ranks keep in step, a few megabytes at a time. So none fills up with its part while it still
// holds its input, and a failure soon stops them all.
Task<> Shipment::send_rounds(Owners& owners, const std::vector<Shipment*>& shipments,
                             std::uint64_t bytes) {
  constexpr std::int64_t kChunksInRound = 64;
  constexpr std::int64_t kMostRounds = 32;
  Context& context = owners.context();
  const std::int64_t chunks = bytes / context.size() / (context.options().chunk_bytes + 1);
  const std::int64_t rounds = std::clamp<std::int64_t>(chunks / kChunksInRound, 1, kMostRounds);

  for (std::int64_t round = 1; round <= rounds; ++round) {
    if (round > 1) co_await context.agree();
    for (std::size_t table = 0; table < shipments.size(); ++table) {
      Shipment& one = *shipments[table];
      co_await one.send_blocks(owners, table, one.blocks_ * round / rounds);
      if (shipments.size() > 1) one.table_.free_buffers();
    }
  }
}

Task<> Shipment::send_blocks(Owners& owners, std::size_t table, std::int64_t end) {
  const auto block_bytes = static_cast<std::int64_t>(table_.row_bytes()) * block_rows_ + 1;
  const std::int64_t at_a_time =
      context_.worker.stays_on_loop ? 1 : kMostBlockBytes / block_bytes + 1;
  std::vector<Chunk> remote;
  while (blocks_done_ < end && !context_.worker.failure()) {
    co_await context_.worker.run([&] {
      const std::int64_t stop = std::min(end, blocks_done_ + at_a_time);
      while (blocks_done_ < stop) make_chunks((first_block_ + blocks_done_++) % blocks_, remote);
    });
    for (Chunk& chunk : remote) {
      chunk.table = table;
      co_await owners.tell(hosts_.owner(chunk.part), chunk);
    }
    remote.clear();
    context_.progress.show(blocks_done_, blocks_);
  }
}

void Shipment::make_chunks(std::int64_t block, std::vector<Chunk>& remote) {
  if (block == 0) next_row_ = first_row_;
  const std::int64_t first = block * block_rows_;
  const std::int64_t count = std::min(block_rows_, table_.rows() - first);
  table_.split(first, count, nodes_);
  for (int part = 0; part < nodes_.parts(); ++part) {
    const std::size_t rows = table_.rows_for(part);
    if (rows * table_.row_bytes() == 0) continue;
    const std::int64_t row = std::exchange(next_row_[part], next_row_[part] + rows);
    if (hosts_.owner(part) == context_.rank()) {
      keep(part, row);
    } else {
      remote.push_back({part, row, table_.encode(part)});
    }
  }
  table_.release(first, count, *pages_);
}

void Shipment::keep(int part, std::int64_t row) {
  const std::vector<Slot>& own = slots[part - hosts_.begin(context_.rank())];
  for (std::size_t column = 0; column < own.size(); ++column) {
    const std::size_t width = table_.widths()[column];
    const std::uint64_t offset = own[column].offset + row * width;
    const std::size_t size = table_.rows_for(part) * width;
    own[column].output->prepare(offset, size, *pages_);
    own[column].output->fill(offset, size, spare_,
                             [&](std::byte* to) { table_.pack(part, column, to); });
  }
}

void Shipment::place(const Chunk& chunk) {
  const std::vector<Slot>& own = slots[chunk.part - hosts_.begin(context_.rank())];
  const std::size_t rows = chunk.bytes.size() / table_.travelling_bytes();
  ByteView rest = chunk.bytes;
  for (std::size_t column = 0; column < own.size(); ++column) {
    const Output& output = *own[column].output;
    const std::size_t width = table_.widths()[column];
    const std::uint64_t offset = own[column].offset + chunk.row * width;
    const ByteView bytes = rest.first(rows * table_.travelling_width(column));
    rest = rest.subspan(bytes.size());
    output.prepare(offset, rows * width, *pages_);
    if (bytes.size() == rows * width) {
      output.write(offset, bytes);
    } else {
      output.fill(offset, rows * width, widened_,
                  [&](std::byte* to) { widen_ids(bytes, reinterpret_cast<NodeId*>(to)); });
    }
  }
}

}  // namespace rondo::graph::detail
