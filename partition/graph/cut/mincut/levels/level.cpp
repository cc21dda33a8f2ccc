#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/cut/mincut/levels/level.hpp>
#include <rondo/partition/graph/ids/marks.hpp>
#include <rondo/partition/graph/shuffle/lookup.hpp>

namespace rondo::graph::detail::mincut {
namespace {

/// About the most values that a rank sends or asks for at once.
constexpr std::int64_t kValuesInTurn = 1 << 18;

/// Into how many turns all ranks divide their work, for the one that has the most.
Task<std::int64_t> turns_for(Context& context, std::int64_t values) {
  Numbers turns(1, (values + kValuesInTurn - 1) / kValuesInTurn);
  co_await context.world().allreduce(turns, max);
  co_return turns[0];
}

template <class T>
std::span<T> share_of(std::span<T> all, std::int64_t turn, std::int64_t turns) {
  const std::size_t first = all.size() * turn / turns;
  return all.subspan(first, all.size() * (turn + 1) / turns - first);
}

/// The first place from `from` on that has at least `value`. It is quick if that is near.
std::size_t gallop(std::span<const Node> sorted, std::size_t from, Node value) {
  std::size_t stride = 8;
  while (from + stride < sorted.size() && sorted[from + stride] < value)
    from += stride, stride *= 2;
  while (stride > 8) {
    stride /= 2;
    if (from + stride < sorted.size() && sorted[from + stride] < value) from += stride;
  }
  while (from < sorted.size() && sorted[from] < value) ++from;
  return from;
}

}  // namespace

Task<Level> Level::make(Context& context, RangeBook book, Graph graph) {
  Level level;
  level.book = std::move(book);
  level.graph = std::move(graph);
  level.first_id_ = static_cast<Node>(level.book.begin(context.rank()));
  std::vector<Node> firsts;
  std::vector<std::size_t> counts;
  co_await context.step([&] {
    Marks known(0, level.nodes() + 1);
    for (const Node head : level.graph.heads) known.mark(head);
    for (Node row = 0; row < level.graph.rows(); ++row) known.mark(level.id_of(row));
    known.seal();
    for (Node& head : level.graph.heads) head = static_cast<Node>(known.before(head));
    level.ids.reserve(known.count());
    Numbers some;
    for (std::int64_t first = 0; first < known.count(); first += kBlockRows) {
      some.resize(std::min(kBlockRows, known.count() - first));
      known.list(first, some);
      level.ids.insert(level.ids.end(), some.begin(), some.end());
    }
    for (int rank = 0; rank < context.size(); ++rank) {
      firsts.push_back(static_cast<Node>(known.before(level.book.begin(rank))));
      counts.push_back(known.before(level.book.end(rank)) - firsts.back());
    }
  });
  level.first_ = firsts[context.rank()];
  level.known = RangeBook::of_sizes({counts.begin(), counts.end()});

  std::vector<std::size_t> their_counts(context.size());
  level.their_first_.resize(context.size());
  co_await context.world().alltoall(counts, their_counts);
  co_await context.world().alltoall(firsts, level.their_first_);
  level.watchers_ = RangeBook::of_sizes({their_counts.begin(), their_counts.end()});
  co_await context.step([&] { level.watched_.resize(level.watchers_.total()); });
  co_await context.world().alltoall(level.ids, level.watched_, counts, their_counts);
  level.arcs = co_await context.sum(level.graph.starts.back());
  co_return level;
}

std::vector<Node> Level::some_rows(Node& next) const {
  constexpr std::int64_t kAtATime = 1 << 17;
  std::vector<Node> rows;
  for (std::int64_t work = 0; work < kAtATime && next < graph.rows(); ++next) {
    work += graph.degree(rows.emplace_back(next)) + 1;
  }
  return rows;
}

Task<> Level::update_bytes(Context& context, std::span<std::byte> values, std::size_t width,
                           std::optional<std::span<const Node>> rows) const {
  if (context.size() == 1) co_return;
  const std::int64_t most = watchers_.total() - graph.rows();
  const std::int64_t turns = co_await turns_for(
      context, rows ? std::min(most, std::ssize(*rows) * (context.size() - 1)) : most);
  // A record is the receiver's index of a node, and the value.
  const std::size_t record = sizeof(Node) + width;
  std::vector<ByteVector> outbox(context.size());
  for (std::int64_t turn = 0; turn < turns; ++turn) {
    const auto write = [&] {
      std::vector<ByteView> all(context.size());
      for (int rank = 0; rank < context.size(); ++rank) {
        if (rank == context.rank()) continue;
        const auto watched =
            std::span(watched_).subspan(watchers_.begin(rank), watchers_.size(rank));
        const auto some = share_of(rows.value_or(watched), turn, turns);
        std::byte* const start = room_in(outbox[rank], some.size() * record).data();
        std::byte* to = start;
        const auto put = [&](std::size_t place) {
          const Node index = their_first_[rank] + static_cast<Node>(place);
          std::memcpy(to, &index, sizeof index);
          copy_row(to + sizeof index, &values[index_of(row_of(watched[place])) * width], width);
          to += record;
        };
        if (!rows) {
          for (const Node& id : some) put(&id - watched.data());
        }
        for (std::size_t i = 0, place = 0; rows && i < some.size();) {
          place = gallop(watched, place, id_of(some[i]));
          if (place == watched.size()) break;
          if (watched[place] == id_of(some[i])) put(place);
          i = gallop(some, i + 1, row_of(watched[place]));
        }
        all[rank] = {start, to};
      }
      return all;
    };
    const auto read = [&](ByteView bytes) {
      for (std::size_t at = 0; at < bytes.size(); at += record) {
        Node index = 0;
        std::memcpy(&index, &bytes[at], sizeof index);
        copy_row(&values[index * width], &bytes[at + sizeof index], width);
      }
    };
    co_await exchange_bytes(context, write, read);
  }
}

Task<> fetch_bytes(Context& context, const RangeBook& book, const Array& own,
                   std::span<const Node> ids, std::span<std::byte> values) {
  const std::int64_t turns = co_await turns_for(context, std::ssize(ids));
  for (std::int64_t turn = 0; turn < turns; ++turn) {
    const auto some = share_of(ids, turn, turns);
    const Numbers wide(some.begin(), some.end());
    const Array result = Array::view(own.type(), {std::ssize(some)},
                                     values.data() + (some.data() - ids.data()) * own.row_bytes());
    co_await look_up(context, book, own, wide, result);
  }
}

}  // namespace rondo::graph::detail::mincut
