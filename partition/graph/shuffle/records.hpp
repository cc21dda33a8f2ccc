#pragma once
// Small records that ranks send one another: in bulk through the owner actors, or a few in step.
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

/// The records for each rank.
template <class T>
using Outbox = std::vector<std::vector<T>>;

/// Gives the bytes for each rank, which last until the next call.
using Writer = std::function<std::vector<ByteView>()>;
using Reader = std::function<void(ByteView)>;

/// `write` gives no list at its end.
Task<> stream_bytes(Context& context, std::size_t record_bytes, Writer write, Reader read);
Task<> exchange_bytes(Context& context, Writer write, Reader read);

template <class T, class Fill>
Writer writer_of(int ranks, Fill fill) {
  return [outbox = Outbox<T>(ranks), fill = std::move(fill)]() mutable {
    std::vector<ByteView> bytes;
    for (std::vector<T>& records : outbox) records.clear();
    if (!fill(outbox)) return bytes;
    for (const std::vector<T>& records : outbox) bytes.push_back(std::as_bytes(std::span(records)));
    return bytes;
  };
}

/// Calls `fill(outbox)` until it returns false, which it does with nothing added. Meanwhile
/// `take(records)` gets what comes, in any order and on another thread. Each is a job of the
/// worker.
template <class T, class Fill, class Take>
Task<> stream(Context& context, Fill fill, Take take) {
  return stream_bytes(context, sizeof(T), writer_of<T>(context.size(), std::move(fill)),
                      [take](ByteView bytes) { take(elements<T>(bytes)); });
}

/// Calls `fill(outbox)` once, and then `take(records)` with all that came, in the order of the
/// senders. Each is a step of the context.
template <class T, class Fill, class Take>
Task<> exchange(Context& context, Fill fill, Take take) {
  const auto once = [fill](Outbox<T>& outbox) {
    fill(outbox);
    return true;
  };
  return exchange_bytes(context, writer_of<T>(context.size(), once),
                        [take](ByteView bytes) { take(elements<T>(bytes)); });
}

}  // namespace rondo::graph::detail
