#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/partition/graph/cut/csr.hpp>
#include <rondo/partition/graph/cut/placer.hpp>
#include <rondo/partition/graph/ids/marks.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

/// Which end of an edge decides its part.
std::size_t deciding_end(const EdgeType& type, End by) {
  return type.role == Role::message && by == End::destination ? 1 : 0;
}

}  // namespace

Table table_of(const EdgeType& type, EdgeSet edges, End by) {
  std::vector<ColumnPtr> columns;
  for (Keys& end : edges.ends) columns.push_back(std::move(end.ids));
  for (auto& [name, column] : edges.arrays) columns.push_back(std::move(column));
  const std::size_t sent = columns.size();
  return {std::move(columns), deciding_end(type, by), sent, edges.undirected};
}

Placer::Placer(Context& context, Outputs& outputs, const std::map<std::string, RangeBook>& books)
    : context_(context),
      outputs_(outputs),
      books_(books),
      hosts_(RangeBook::even(books.begin()->second.parts(), context.size())),
      first_part_(static_cast<int>(hosts_.begin(context.rank()))),
      end_part_(static_cast<int>(hosts_.end(context.rank()))) {}

// Rows are written as they come and then sorted where they lie. Putting each straight into its
// place would touch every page of the result while most of the input is still held.
Task<> Placer::add_nodes(const std::string& type, NodeTable& rows) {
  const RangeBook& nodes = books_.at(type);
  const bool keyed = !rows.in_order;
  const bool has_lines = rows.lines != nullptr;
  std::vector<ColumnPtr> columns;
  std::map<std::string, RowFormat> formats;
  for (auto& [name, column] : rows.arrays) {
    formats[array_name(type, name)] = column->format();
    columns.push_back(std::move(column));
  }
  if (has_lines) columns.push_back(std::move(rows.lines));
  const std::size_t key = columns.size();
  columns.push_back(std::move(rows.keys.ids));
  Table table(std::move(columns), key, key + (keyed ? 1 : 0));
  Pending& pending = pending_.emplace_back(Pending{{context_, std::move(table), nodes, hosts_}});
  const RangeBook sizes = co_await pending.shipment.count();

  std::vector<Arrivals>& arrivals = pending.arrivals;
  co_await context_.worker.run([&] {
    arrivals.reserve(end_part_ - first_part_);
    for (int part = first_part_; part < end_part_; ++part) {
      const std::int64_t count = sizes.size(part);
      std::vector<Slot>& own = pending.shipment.slots.emplace_back();
      for (const auto& [name, format] : formats) {
        own.push_back({&outputs_.create(part, name, format, count)});
      }
      if (!keyed) continue;
      arrivals.push_back({Output({}, count), Output({}, has_lines ? count : 0)});
      if (has_lines) own.push_back({&arrivals.back().lines});
      own.push_back({&arrivals.back().ids});
    }
  });
  if (!keyed) co_return;
  pending.activity = "sorting nodes";
  pending.finish = [this, type, formats, &rows, &pending](int part) {
    const Arrivals& own = pending.arrivals[part - first_part_];
    check_arrivals(type, rows, pending.shipment, part, own);
    std::vector<Array> arrays;
    for (const auto& [name, format] : formats) arrays.push_back(*outputs_.find(part, name));
    sort_rows(arrays, writable<NodeId>(own.ids.map()), books_.at(type).begin(part));
  };
}

void Placer::check_arrivals(const std::string& type, const NodeTable& rows,
                            const Shipment& shipment, int part, const Arrivals& arrivals) const {
  const RangeBook& nodes = books_.at(type);
  const auto node_in_words = [&](NodeId id) {
    const std::optional<Array> names = outputs_.find(part, array_name(type, kNodeNames));
    std::string name = names ? name_at(*names, id - nodes.begin(part)) : std::to_string(id);
    if (names && !names->type().is_integer()) name = excerpt(name);
    return fmt::format("{}{}node {}", type, type.empty() ? "" : " ", name);
  };
  const auto origin = [&](std::int64_t row) {
    if (rows.paths.empty()) return fmt::format("rank {}", shipment.sender_of(part, row));
    const std::int64_t line = arrivals.lines.map().values<std::int64_t>()[row];
    return fmt::format("{}:{}", rows.paths[line / kLinesInFile], line % kLinesInFile);
  };

  const auto ids = arrivals.ids.map().values<NodeId>();
  Marks seen(nodes.begin(part), nodes.size(part));
  if (const std::size_t again = seen.mark_until_repeat(ids); again < ids.size()) {
    const auto first = std::find(ids.begin(), ids.end(), ids[again]) - ids.begin();
    throw Error(Code::bad_input,
                fmt::format("{}: {} is given twice; it already has a row from {}", origin(again),
                            node_in_words(ids[again]), origin(first)));
  }
  if (std::ssize(ids) == nodes.size(part)) return;
  const std::string node = node_in_words(seen.first_unmarked());
  throw Error(Code::bad_input, rows.paths.empty()
                                   ? fmt::format("no rank gives {} its {}", node, rows.what)
                                   : fmt::format("{} has no row in {}", node, rows.what));
}

Task<RangeBook> Placer::add_edges(const EdgeType& type, EdgeSet& edges) {
  const End by = context_.options().by;
  std::map<std::string, RowFormat> formats;
  for (const auto& [name, column] : edges.arrays)
    formats[array_name(type, name)] = column->format();
  const RangeBook& nodes = books_.at(deciding_end(type, by) == 0 ? type.source : type.destination);
  Table table = table_of(type, std::move(edges), by);
  const auto narrow = [&](const std::string& end) {
    return books_.at(end).total() - 1 <= UINT32_MAX;
  };
  if (narrow(type.source) && narrow(type.destination)) table.narrow(2);
  Pending& pending = pending_.emplace_back(Pending{{context_, std::move(table), nodes, hosts_}});
  const RangeBook book = co_await pending.shipment.count();

  std::vector<std::vector<Slot>>& slots = pending.shipment.slots;
  co_await context_.worker.run([&] {
    for (int part = first_part_; part < end_part_; ++part) {
      const std::int64_t count = book.size(part);
      const Output& index = outputs_.create(part, array_name(type, kEdgeIndex), {{}, {count}}, 2);
      slots.push_back({{&index, 0}, {&index, count * sizeof(NodeId)}});
      for (const auto& [name, format] : formats) {
        slots.back().push_back({&outputs_.create(part, name, format, count)});
      }
    }
  });
  if (context_.options().csr && type.role == Role::message) {
    pending.activity = "making CSR";
    pending.finish = [this, type](int part) { add_csr(type, part); };
  }
  co_return book;
}

Task<> Placer::place() {
  if (pending_.empty()) co_return;
  std::vector<Shipment*> shipments;
  for (Pending& pending : pending_) shipments.push_back(&pending.shipment);
  co_await Shipment::send_together(context_, std::move(shipments));

  const bool on_loop = context_.worker.stays_on_loop;
  context_.worker.stays_on_loop = false;  // Each of these is one long job.
  for (; !pending_.empty(); pending_.pop_front()) {
    const Pending& pending = pending_.front();
    if (!pending.finish) continue;
    context_.progress.begin(pending.activity);
    for (int part = first_part_; part < end_part_; ++part) {
      context_.progress.show(part - first_part_, end_part_ - first_part_);
      co_await context_.worker.run([&] { pending.finish(part); });
    }
    co_await context_.agree();
  }
  context_.worker.stays_on_loop = on_loop;
}

void Placer::add_csr(const EdgeType& type, int part) {
  const Array index = *outputs_.find(part, array_name(type, kEdgeIndex));
  const CsrSide sources{index[0].values<NodeId>(), books_.at(type.source)};
  const CsrSide destinations{index[1].values<NodeId>(), books_.at(type.destination)};
  const bool by_source = context_.options().by == End::source;
  build_csr(part, by_source ? sources : destinations, by_source ? destinations : sources,
            [&](const char* name, std::int64_t rows) {
              return outputs_.create(part, array_name(type, name), {}, rows).map();
            });
}

}  // namespace rondo::graph::detail
