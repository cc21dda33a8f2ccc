#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/fetch.hpp>
#include <rondo/partition/graph/ids/names.hpp>
#include <rondo/partition/graph/shuffle/lookup.hpp>

#include <fmt/core.h>

namespace rondo::graph {
namespace detail {
namespace {

/// A rank's rows, and the book that says which they are.
struct Holding {
  const RangeBook* book = nullptr;
  Array rows;
};

void check_fetch(const Context& context, const Holding& own, std::span<const NodeId> ids) {
  const RangeBook& book = *own.book;
  if (book.parts() != context.size() || book.size(context.rank()) != own.rows.rows()) {
    throw Error(
        Code::invalid_argument,
        fmt::format("rank {} of {} holds {} rows, which are not part {} of the book's {}",
                    context.rank(), context.size(), own.rows.rows(), context.rank(), book.parts()));
  }
  if (const std::size_t bad = first_outside(ids, book.total()); bad < ids.size()) {
    throw Error(Code::invalid_argument, fmt::format("rank {} asks for id {} in a book of {} ids",
                                                    context.rank(), ids[bad], book.total()));
  }
}

/// `find` may throw, which fails every rank.
Task<Array> fetch(Communicator world, std::function<Holding()> find, std::span<const NodeId> ids) {
  Context context(std::move(world), {});
  context.worker.stays_on_loop = true;
  Holding own;
  Array result;
  std::string request;
  co_await context.worker.run([&] {
    own = find();
    check_fetch(context, own, ids);
    const RowFormat format = format_of(own.rows);
    result = allocate(format, std::ssize(ids));
    request = fmt::format("rows of {} from a book of {} ids, {}", format.words(), own.book->total(),
                          fingerprint(std::as_bytes(std::span(own.book->bounds()))));
  });
  co_await context.expect_same("what to fetch", request);
  co_await look_up(context, *own.book, own.rows, ids, result);
  co_return result;
}

const NodePart& own_nodes(const Part& part, std::string_view type, int rank) {
  if (part.index == rank) return part.nodes(type);
  throw Error(Code::invalid_argument,
              fmt::format("rank {} holds part {}, not its own", rank, part.index));
}

}  // namespace
}  // namespace detail

Task<Array> fetch_rows(Communicator world, const RangeBook& book, const Array& own,
                       std::span<const std::int64_t> ids) {
  return detail::fetch(std::move(world), [&] { return detail::Holding{&book, own}; }, ids);
}

Task<Array> fetch_features(Communicator world, const Part& part, std::span<const NodeId> nodes,
                           std::string_view type) {
  const auto find = [&part, type, rank = world.rank()] {
    const NodePart& own = detail::own_nodes(part, type, rank);
    if (own.features) return detail::Holding{&own.book, *own.features};
    throw Error(Code::invalid_argument, detail::nodes_in_words(type) + " have no features");
  };
  return detail::fetch(std::move(world), find, nodes);
}

Task<std::vector<std::string>> fetch_names(Communicator world, const Part& part,
                                           std::span<const NodeId> nodes, std::string_view type) {
  const auto find = [&part, type, rank = world.rank()] {
    const NodePart& own = detail::own_nodes(part, type, rank);
    // Where names are ids, rows of no bytes still get the ids checked.
    return detail::Holding{
        &own.book, own.names ? *own.names : Array::view({}, {own.book.size(rank), 0}, nullptr)};
  };
  const Array rows = co_await detail::fetch(std::move(world), find, nodes);
  std::vector<std::string> names;
  for (std::int64_t i = 0; i < rows.rows(); ++i) {
    names.push_back(rows.row_bytes() > 0 ? detail::name_at(rows, i) : std::to_string(nodes[i]));
  }
  co_return names;
}

}  // namespace rondo::graph
