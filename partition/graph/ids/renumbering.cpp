#include <rondo/partition/graph/columns/pages.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/ids/renumbering.hpp>
#include <rondo/partition/graph/shuffle/lookup.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

/// Replaces each of `keys` by its row of the table, of which this rank holds `new_ids`.
Task<> translate(Context& context, const RangeBook& holders, const Array& new_ids,
                 const std::vector<Keys*>& keys, const ColumnMaker& make_column) {
  constexpr std::int64_t kAtATime = 16 * kBlockRows;
  ByteVector buffer;
  PageRecycler pages;
  const Array fresh = Numbers(kAtATime);
  for (Keys* column : keys) {
    const std::shared_ptr<GrowingColumn> result = make_column({});
    const std::int64_t rows = column->ids->rows();
    const Numbers all = co_await context.gather(rows);
    // A rank that has run out of rows, or has failed, still answers the others.
    for (std::int64_t first = 0, end = std::ranges::max(all); first < end; first += kAtATime) {
      const std::int64_t count = std::min(kAtATime, rows - first);
      std::span<const NodeId> old;
      if (count > 0)
        co_await context.worker.run([&] { old = column->ids->ids(first, count, buffer); });
      co_await look_up(context, holders, new_ids, old, fresh);
      if (count <= 0) continue;
      co_await context.worker.run([&] {
        result->append(fresh.slice(0, count));
        column->ids->release(first, count, pages);
      });
      context.progress.show(first, rows);
    }
    co_await context.worker.run([&] {
      result->close();
      column->ids = result;
    });
  }
}

}  // namespace

Task<int> parts_in(Context& context, const NodeTable& owners, int most) {
  Column& column = *owners.arrays.begin()->second;
  const RangeBook holders = co_await context.book_of(column.rows());
  Numbers highest(1);
  ByteVector buffer;
  co_await context.worker.sweep(column.rows(), [&](std::int64_t first, std::int64_t count) {
    const auto some = column.ids(first, count, buffer);
    if (const std::size_t bad = first_outside(some, most); bad < some.size()) {
      throw Error(
          Code::bad_input,
          fmt::format("{}: row {} names part {}, but parts run from 0 to {}", owners.what,
                      holders.begin(context.rank()) + first + bad + 1, some[bad], most - 1));
    }
    highest[0] = std::max<std::int64_t>(highest[0], highest_of(some));
  });
  co_await context.agree();
  co_await context.world().allreduce(highest, max);
  co_return static_cast<int>(highest[0]) + 1;
}

Task<RangeBook> renumber(Context& context, const NodeTable& owners, int parts,
                         const std::vector<Keys*>& keys, const ColumnMaker& make_column) {
  Column& column = *owners.arrays.begin()->second;
  const RangeBook holders = co_await context.book_of(column.rows());
  ByteVector buffer;
  Numbers sizes(parts);
  co_await context.worker.sweep(column.rows(), [&](std::int64_t first, std::int64_t count) {
    for (const std::int64_t part : column.ids(first, count, buffer)) ++sizes[part];
  });
  Numbers next(parts);
  co_await context.agree();
  co_await context.world().exclusive_scan(sizes, next);
  co_await context.world().allreduce(sizes);
  const RangeBook book = RangeBook::of_sizes(sizes);
  for (int part = 0; part < parts; ++part) next[part] += book.begin(part);

  Array new_ids;
  co_await context.worker.run([&] { new_ids = allocate({}, column.rows()); });
  co_await context.worker.sweep(column.rows(), [&](std::int64_t first, std::int64_t count) {
    NodeId* id = &writable<NodeId>(new_ids)[first];
    for (const std::int64_t part : column.ids(first, count, buffer)) *id++ = next[part]++;
  });
  co_await translate(context, holders, new_ids, keys, make_column);
  co_await context.agree();
  co_return book;
}

}  // namespace rondo::graph::detail
