#include <rondo/partition/graph/route/lookup.hpp>
#include <rondo/partition/graph/route/table.hpp>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

Task<> ask_holder(Owners& owners, int rank, std::span<const std::int64_t> places,
                  std::span<const std::int64_t> ids, const Array& result) {
  const std::size_t width = result.row_bytes();
  const std::size_t at_a_time = owners.team().chunk_bytes() / std::max(width, sizeof(NodeId)) + 1;
  while (!places.empty()) {
    const auto some = places.first(std::min(places.size(), at_a_time));
    places = places.subspan(some.size());
    Chunk question{.bytes = Buffer(some.size_bytes())};
    gather_rows(std::as_bytes(ids).data(), sizeof(NodeId), some, 0, question.bytes.data());
    const Buffer rows = co_await owners.ask(rank, question);
    if (!rows.empty()) scatter_rows(rows.data(), width, some, writable(result).data());
  }
}

}  // namespace

ChunkHandler row_server(Array rows, std::int64_t first) {
  return [rows = std::move(rows), first](Chunk& question) {
    const auto ids = elements<std::int64_t>(question.bytes);
    Buffer answer(ids.size() * rows.row_bytes());
    gather_rows(rows.bytes().data(), rows.row_bytes(), ids, first, answer.data());
    return answer;
  };
}

Task<> look_up(Owners& owners, const RangeBook& holders, std::span<const std::int64_t> ids,
               const Array& result) {
  const std::vector<Numbers> places = places_by_owner(holders, ids);
  std::vector<Task<>> asking;
  for (int rank = 0; rank < holders.parts(); ++rank) {
    if (!places[rank].empty())
      asking.push_back(ask_holder(owners, rank, places[rank], ids, result));
  }
  co_await when_all(std::move(asking));
}

}  // namespace rondo::graph::detail
