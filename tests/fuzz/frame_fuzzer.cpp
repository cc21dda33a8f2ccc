// Takes any bytes for a TCP stream from a rank that has the secret, and gives its frames to a
// simulated rank that is in the middle of an ask, an allreduce, a send, a receive and an agreement.
// That rank may fail, but only with an Error.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/actor/remote.hpp>
#include <rondo/runtime/net/frame_buffer.hpp>
#include <rondo/runtime/runtime.hpp>

#include <cstdlib>

#include "specimen.hpp"

namespace {

using namespace rondo;
using namespace rondo::detail;
using test::Specimen;

struct Forward {
  Reply<Specimen> reply;
};
struct Target {
  Specimen handle(Specimen specimen) { return specimen; }
  void handle(Forward forward) { forward.reply.send(); }
  void handle(int, Reply<Specimen> reply) { kept = std::move(reply); }
  Reply<Specimen> kept;
};

/// No fuzzer would guess a hash or an id, so small numbers stand for the true ones.
FrameHeader made_plausible(FrameHeader header) {
  if (header.protocol() != Protocol::actors) return header;
  const auto id = [](std::uint64_t number) {
    return number > 0 && number < 5 ? (1ULL << 32U) + number - 1 : number;
  };
  using Message = RemoteActors::Message;
  auto fields = header.as<Message>();
  fields.request = id(fields.request);
  const bool is_message =
      header.kind == Message::kKind || header.kind == ValueStream::LongValue::kKind;
  if (is_message && fields.key < 2) {
    const MessageType& type =
        fields.key == 0 ? message_type<Target, Specimen> : message_type<Target, Forward>;
    fields.key = type.key;
    fields.schema = type.schema;
  } else {
    fields.key = id(fields.key);  // In other frames, the request comes first.
  }
  header.channel = id(header.channel);
  header.fields = FrameHeader::of(fields).fields;
  return header;
}

void post_frames(Bytes stream) {
  Router& router = Network::current().router;
  FrameBuffer buffer;
  while (!stream.empty()) {
    const MutableBytes space = buffer.space();
    const std::size_t count = std::min({space.size(), stream.size(), 1 + stream.size() % 97});
    std::memcpy(space.data(), stream.data(), count);
    buffer.filled(count);
    stream = stream.subspan(count);
    for (Frame frame; buffer.receive(frame); buffer.release(Link::kEverything)) {
      router.post(0, made_plausible(frame.header), frame.payload);
    }
  }
}

Task<> app(Rank& rank, Bytes stream) {
  rank.spawn<Target>(ActorOptions{.name = "target"});
  const Communicator world = co_await Communicator::world(rank);
  if (rank.id() == 1) {
    co_await rank.sleep(std::chrono::milliseconds(1));
    post_frames(stream);
    co_await rank.sleep(std::chrono::milliseconds(1));
  } else {
    const ActorRef<Target> other = co_await rank.lookup<Target>(1, "target");
    std::vector<int> values(600);
    std::vector<int> place(100);
    const std::vector<int> large(20'000);
    const Communicator ring = world.with_algorithm(Algorithm::ring);
    co_await when_all(attempt(other.ask(1)), attempt(ring.allreduce(values)),
                      attempt(world.send(large, 1)), attempt(world.receive(place, any_rank)),
                      attempt(world.agree(0)));
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  return ::setenv("RONDO_MAX_MESSAGE", "1000000", 1) + ::setenv("RONDO_LOG", "off", 1);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    simulate({.ranks = 2, .jitter = false},
             [&](Rank& rank) { return app(rank, std::as_bytes(std::span(data, size))); });
  } catch (const Error& error) {
    if (error.code() == Code::deadlock && error.ranks().size() == 1)
      std::abort();  // It outlived its peer.
  }
  return 0;
}
