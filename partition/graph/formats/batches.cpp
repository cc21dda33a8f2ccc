#include <rondo/partition/graph/columns/held.hpp>
#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/formats/batches.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

/// One column of a batch.
struct Field {
  std::string name;
  RowFormat format;

  bool holds_ids() const {
    return name == "sources" || name == "destinations" || name == "node ids";
  }
  bool operator==(const Field&) const = default;
};

/// What ranks tell each other about a table.
struct Heading {
  /// For nodes, `source` is their type and `relation` says which arrays they have.
  EdgeType type;
  bool of_nodes = false;
  std::vector<Field> fields;
  std::int64_t rows = 0;

  std::string subject() const { return of_nodes ? nodes_in_words(type.source) : to_string(type); }
  std::string arrays() const {
    std::string text;
    for (const Field& field : fields) {
      if (!field.holds_ids()) text += (text.empty() ? "" : " and ") + field.name;
    }
    return text.empty() ? "id" : text;
  }
  std::string words() const {
    std::string text;
    for (const Field& field : fields) {
      text += (text.empty() ? "" : ", ") + field.name;
      if (!field.holds_ids()) text += " of " + field.format.words();
    }
    return text;
  }
};

/// The batches of one table on one rank.
struct Pile {
  Heading heading;
  std::vector<std::shared_ptr<GrowingColumn>> columns;
};

using NamedArrays = std::vector<std::pair<std::string, Array*>>;

NamedArrays arrays_in(Batch& batch) {
  NamedArrays arrays;
  const auto add = [&](const char* name, std::optional<Array>& array) {
    if (array) arrays.emplace_back(name, &*array);
  };
  if (auto* edges = std::get_if<EdgeBatch>(&batch)) {
    arrays = {{"sources", &edges->sources}, {"destinations", &edges->destinations}};
    add(kEdgeFeatures, edges->features);
    add(kEdgeIds, edges->ids);
  } else {
    auto& nodes = std::get<NodeBatch>(batch);
    add("node ids", nodes.ids);
    add(kNodeFeatures, nodes.features);
    add(kNodeLabels, nodes.labels);
    for (auto& [name, array] : nodes.arrays) arrays.emplace_back(node_array_key(name), &array);
  }
  return arrays;
}

Heading heading_of(const Batch& batch, const NamedArrays& arrays, int rank) {
  const auto* nodes = std::get_if<NodeBatch>(&batch);
  Heading heading{.type = nodes ? EdgeType{nodes->type} : std::get<EdgeBatch>(batch).type,
                  .of_nodes = nodes != nullptr,
                  .rows = arrays.empty() ? 0 : arrays[0].second->rows()};
  for (const auto& [name, array] : arrays) {
    Field& field = heading.fields.emplace_back(Field{name, format_of(*array)});
    const auto refuse = [&](const std::string& what) {
      throw Error(Code::bad_input,
                  fmt::format("rank {} has a batch of {} with {}", rank, heading.subject(), what));
    };
    if (array->rows() != heading.rows) {
      refuse(fmt::format("{} {} but {} {}", heading.rows, arrays[0].first, array->rows(), name));
    }
    if (nodes && !field.holds_ids()) heading.type.relation += name + '\0';
    if (!field.holds_ids()) continue;
    if (heading.rows > 0 && (!array->type().is_integer() || !field.format.inner.empty())) {
      refuse(fmt::format("{} of {}, where each must be one integer", name, field.format.words()));
    }
    field.format = {};
  }
  return heading;
}

class BatchIntake {
 public:
  BatchIntake(Context& context, RawGraph& graph, ColumnMaker make_column)
      : context_(context), graph_(graph), make_column_(std::move(make_column)) {}

  Task<> run(Request& request) {
    co_await context_.worker.run([&] { pile_up(request.batches); });
    std::int64_t streamed = 0;
    const bool on_loop = context_.worker.stays_on_loop;
    context_.worker.stays_on_loop = false;
    for (BatchStream& stream : request.streams) {
      while (stream && !context_.worker.failure()) {
        co_await context_.worker.run([&] { drain_some(stream); });
        context_.progress.show(++streamed, 0);
      }
    }
    context_.worker.stays_on_loop = on_loop;
    co_await agree_on_tables();
    co_await count_nodes();
    co_await context_.worker.run([&] { hand_over(); });
    co_await context_.agree();
  }

 private:
  void pile_up(std::vector<Batch>& batches) {
    std::vector<Array*> all;
    for (Batch& batch : batches) {
      for (const auto& [name, array] : arrays_in(batch)) all.push_back(array);
    }
    HeldColumn::protect_shared(std::move(all));
    for (Batch& batch : batches) add(batch, true);
    batches.clear();
  }

  void drain_some(BatchStream& stream) {
    for (std::int64_t rows = 0; rows < 16 * kBlockRows;) {
      std::optional<Batch> batch = stream();
      if (!batch) return void(stream = nullptr);
      rows += add(*batch, false) + kBlockRows / 4;
    }
  }

  /// Gives the number of rows. Arrays that are `lasting` need no copy.
  std::int64_t add(Batch& batch, bool lasting) {
    const NamedArrays arrays = arrays_in(batch);
    const Heading heading = heading_of(batch, arrays, context_.rank());
    Pile& pile = piles_[{heading.of_nodes, heading.type}];
    // A batch with no rows has a say in types and widths only where there is no other.
    if (pile.heading.rows == 0) start(pile, heading);
    if (heading.rows == 0) return 0;
    if (heading.fields != pile.heading.fields) {
      throw Error(Code::bad_input,
                  fmt::format("rank {} has batches of {} that differ\n  {}\n  {}", context_.rank(),
                              heading.subject(), pile.heading.words(), heading.words()));
    }
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      auto* const held = lasting ? dynamic_cast<HeldColumn*>(pile.columns[i].get()) : nullptr;
      if (held != nullptr) {
        held->keep(std::move(*arrays[i].second));
      } else {
        pile.columns[i]->append(*arrays[i].second);
      }
    }
    pile.heading.rows += heading.rows;
    return heading.rows;
  }

  void start(Pile& pile, const Heading& heading) const {
    pile = {heading};
    pile.heading.rows = 0;
    for (const Field& field : heading.fields) pile.columns.push_back(make_column_(field.format));
  }

  /// Leaves a pile for each table of any rank, whose heading counts the rows of all.
  Task<> agree_on_tables() {
    std::vector<Heading> mine;
    co_await context_.worker.run([&] {
      for (const auto& [key, pile] : piles_) {
        mine.push_back(pile.heading);
        for (const auto& column : pile.columns) column->close();
      }
    });
    const std::vector<std::vector<Heading>> all = co_await context_.gather(mine);

    std::map<PileKey, Heading> agreed;
    std::map<PileKey, int> set_by;
    for (int rank = 0; rank < context_.size(); ++rank) {
      for (const Heading& theirs : all[rank]) {
        const PileKey key{theirs.of_nodes, theirs.type};
        Heading& heading = agreed[key];
        if (!set_by.contains(key) || (heading.rows == 0 && theirs.rows > 0)) {
          heading = theirs;
          set_by[key] = rank;
        } else if (theirs.rows == 0 || theirs.fields == heading.fields) {
          heading.rows += theirs.rows;
        } else {
          context_.throw_together(Error(
              Code::mismatch,
              fmt::format("ranks disagree on the {}\n  rank {}  {}\n  rank {}  {}",
                          theirs.subject(), set_by[key], heading.words(), rank, theirs.words())));
        }
      }
    }
    for (const auto& [key, heading] : agreed) {
      Pile& pile = piles_[key];
      if (pile.heading.rows == 0) start(pile, heading);
      pile.heading.rows = heading.rows;
    }
  }

  /// A column of ids, and the type of its nodes.
  struct Reference {
    const Pile* pile;
    std::size_t field;
    const std::string* type;
  };

  static Reference reference_to(const Pile& pile, std::size_t field) {
    const EdgeType& type = pile.heading.type;
    return {&pile, field, field == 0 ? &type.source : &type.destination};
  }

  Task<> count_nodes() {
    std::vector<Reference> references;
    std::map<std::string, std::int64_t> counts;
    for (const auto& [key, pile] : piles_) {
      const Heading& heading = pile.heading;
      if (heading.of_nodes)
        counts[heading.type.source] = std::max(counts[heading.type.source], heading.rows);
      for (std::size_t i = 0; i < heading.fields.size() && heading.fields[i].holds_ids(); ++i) {
        references.push_back(reference_to(pile, i));
      }
    }
    for (const auto& [type, rows] : counts) {
      std::optional<std::int64_t>& count = graph_.nodes[type].naming.count;
      if (!count && rows > 0) count = rows;
    }

    Numbers ends;
    for (const Reference& reference : references) {
      ends.push_back(0);
      // Where the count is known, edges are checked when they are first read for another purpose.
      if (reference.pile->heading.of_nodes || !graph_.nodes[*reference.type].naming.count) {
        co_await find_end(reference, ends.back());
      }
      counts[*reference.type];
    }
    co_await context_.agree();
    co_await context_.world().allreduce(ends, max);
    for (std::size_t i = 0; i < ends.size(); ++i) {
      counts[*references[i].type] = std::max(counts[*references[i].type], ends[i]);
    }
    for (const auto& [type, end] : counts) {
      std::optional<std::int64_t>& count = graph_.nodes[type].naming.count;
      if (!count) count = end;
    }
  }

  /// The ids, which throw on being read if they are not those of nodes.
  ColumnPtr checked_ids(const Reference& reference) const {
    const Heading& heading = reference.pile->heading;
    const std::optional<std::int64_t> count = graph_.nodes[*reference.type].naming.count;
    const std::string where = fmt::format(
        "the {} of its {}, but {} {}", heading.fields[reference.field].name, heading.subject(),
        count ? fmt::format("there are {}", *count) : "that is no id for",
        nodes_in_words(*reference.type));
    const bool counted_rows = heading.of_nodes && count == heading.rows;
    const auto refuse = [where, counted_rows, rank = context_.rank()](std::int64_t row, NodeId id) {
      throw Error(
          Code::bad_input,
          fmt::format("rank {} has id {} in row {} of {}{}", rank, id, row, where,
                      counted_rows && id > 0 ? ", one for each row; is a row missing?" : ""));
    };
    return checked(reference.pile->columns[reference.field], count.value_or(std::int64_t{1} << 58),
                   refuse);
  }

  /// Leaves one more than the highest id in `end`.
  Task<> find_end(const Reference& reference, std::int64_t& end) {
    const ColumnPtr column = checked_ids(reference);
    ByteVector buffer;
    co_await context_.worker.sweep(column->rows(), [&](std::int64_t first, std::int64_t rows) {
      end = std::max<std::int64_t>(end, highest_of(column->ids(first, rows, buffer)) + 1);
    });
  }

  void hand_over() {
    for (auto& [key, pile] : piles_) {
      const Heading& heading = pile.heading;
      std::map<std::string, ColumnPtr> arrays;
      std::vector<Keys> keys;
      for (std::size_t i = 0; i < heading.fields.size(); ++i) {
        if (heading.fields[i].holds_ids()) {
          keys.push_back({checked_ids(reference_to(pile, i))});
          pile.columns[i] = nullptr;
        } else {
          arrays[heading.fields[i].name] = std::move(pile.columns[i]);
        }
      }
      if (!heading.of_nodes) {
        graph_.add_edges(heading.type) = {{std::move(keys[0]), std::move(keys[1])},
                                          std::move(arrays)};
      } else if (!heading.fields.empty() &&
                 (heading.rows > 0 || graph_.nodes[heading.type.source].naming.count == 0)) {
        graph_.add_rows(heading.type.source, {.in_order = keys.empty(),
                                              .keys = keys.empty() ? Keys() : std::move(keys[0]),
                                              .arrays = std::move(arrays),
                                              .what = heading.arrays()});
      }
    }
  }

  using PileKey = std::pair<bool, EdgeType>;

  Context& context_;
  RawGraph& graph_;
  ColumnMaker make_column_;
  std::map<PileKey, Pile> piles_;
};

}  // namespace

Task<> take_batches(Context& context, Request& request, RawGraph& graph,
                    const ColumnMaker& make_column) {
  // What the caller holds in memory anyway is not spooled.
  const ColumnMaker held = [](const RowFormat& format) {
    return std::make_shared<HeldColumn>(format);
  };
  BatchIntake intake(context, graph, request.streams.empty() ? held : make_column);
  co_await intake.run(request);
}

}  // namespace rondo::graph::detail
