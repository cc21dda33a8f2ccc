#pragma once
// How tensors pass between actors. A reader asks for a batch's tensors only once it has room for
// them, and their maker holds them until then. That is the pipeline's back-pressure.
#include <rondo/partition/dag/engine/arena.hpp>
#include <rondo/partition/dag/engine/element_types.hpp>
#include <rondo/partition/dag/pipeline/ticket_semaphore.hpp>
#include <rondo/runtime/actor.hpp>

namespace rondo::dag::detail {

/// What goes along one route for one batch.
struct Delivery {
  Values values;
  /// Types and shapes, for a reader that needs no more.
  std::map<std::string, std::pair<std::string, Dims>> outlines;
  /// The failure of a part that they depend on, in their place.
  std::optional<rondo::Error> failure;
  /// The maker's room, which is free once the values have left.
  TicketSemaphore::Ticket room;
};

struct Fetch {
  std::uint64_t batch;
  std::size_t route;
  auto operator<=>(const Fetch&) const = default;
};

template <class Maker>
Task<Delivery> fetch(ActorRef<Maker> maker, Fetch address) {
  Delivery delivery = co_await maker.ask(address);
  delivery.room = {};  // One from this very rank brings it along, and it must not wait for others.
  co_return delivery;
}

/// Brings each delivery together with the ask for it, whichever comes first.
class Outbox {
 public:
  void post(Fetch address, Delivery delivery) {
    if (auto asker = askers_.extract(address)) return asker.mapped().send(moved(delivery));
    deliveries_.emplace(address, std::move(delivery));
  }
  void fetch(Fetch address, Reply<Delivery> reply) {
    if (auto ready = deliveries_.extract(address)) return reply.send(moved(ready.mapped()));
    askers_.emplace(address, std::move(reply));
  }

 private:
  std::map<Fetch, Delivery> deliveries_;
  std::map<Fetch, Reply<Delivery>> askers_;
};

}  // namespace rondo::dag::detail

/// A ticket stays on its rank.
template <>
struct rondo::Wire<rondo::dag::detail::TicketSemaphore::Ticket> {
  static bool to_wire(const dag::detail::TicketSemaphore::Ticket& /*ticket*/) { return false; }
  static dag::detail::TicketSemaphore::Ticket from_wire(bool /*nothing*/) { return {}; }
};

/// Elements are sent from where ONNX Runtime has put them, and arrive where it will read them.
template <>
struct rondo::detail::Codec<rondo::dag::Value> {
  using Parts = Types<std::string, dag::Dims, bool>;
  static constexpr char kKind = 'V';

  static void encode(Encoder& out, const dag::Value& value) {
    {
      const Stream::Inline whole(out, true);
      detail::encode(out, value.type());
      detail::encode(out, value.shape());
      detail::encode(out, value.is_sequence());
      out.write_count(value.strings().size() + value.items().size());
      for (const std::string& text : value.strings()) detail::encode(out, text);
    }
    for (const dag::Value& item : value.items()) detail::encode(out, item);
    out.write_count(value.bytes().size());
    out.write_array(value.bytes());
  }

  static dag::Value decode(Decoder& in) try {
    std::optional<Stream::Inline> whole(std::in_place, in, true);
    const auto type = detail::decode<std::string>(in);
    const auto shape = detail::decode<dag::Dims>(in);
    const bool is_sequence = detail::decode<bool>(in);
    const std::size_t count = in.read_count();
    std::vector<std::string> strings(is_sequence ? 0 : count);
    for (std::string& text : strings) text = detail::decode<std::string>(in);
    whole.reset();
    std::vector<dag::Value> items(is_sequence ? count : 0);
    for (dag::Value& item : items) item = detail::decode<dag::Value>(in);

    const std::size_t size = in.read_array_count(1);
    const auto block = dag::detail::Arena::instance().allocate_shared(size);
    in.read_array({block.get(), size});
    dag::Value value = is_sequence        ? dag::Value::sequence(type, std::move(items))
                       : type == "string" ? dag::Value(std::move(strings), shape)
                                          : dag::Value::view(type, shape, block.get(), block);
    if (value.bytes().size() != size) Decoder::malformed("a tensor's bytes do not match its shape");
    return value;
  } catch (const dag::Error&) {
    Decoder::malformed("a tensor has no such type or shape");
  }
};
