#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/detail/collective_actor.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/core.h>

#include <numeric>

namespace rondo {
namespace {

using detail::Buffer;
using detail::Call;
using detail::Exchange;
using detail::Operation;

struct WorldGroup {
  explicit WorldGroup(detail::Engine& /*engine*/) {}
  std::optional<detail::CollectiveActor> actor;
};

void copy(detail::Bytes from, detail::MutableBytes to) {
  if (!from.empty() && from.data() != to.data()) std::memmove(to.data(), from.data(), from.size());
}

Task<> allreduce_several(Exchange& ranks, Buffer first, const std::vector<Buffer>& others,
                         const detail::Reducer& reducer) {
  for (const Buffer& other : others) {
    if (other.count != first.count) {
      throw Error(Code::invalid_argument, fmt::format("one buffer has {} elements, and another {}",
                                                      first.count, other.count));
    }
  }
  for (const Buffer& other : others) reducer.fold(first, other.bytes());
  co_await ring_allreduce(ranks, first, reducer);
  for (const Buffer& other : others) copy(first.bytes(), other.bytes());
}

}  // namespace

Task<Communicator> Communicator::world(Rank& rank) {
  detail::Engine& engine = detail::Loop::current().engine();
  std::optional<Actor>& actor = engine.service<WorldGroup>().actor;
  if (!actor) {
    std::vector<int> everyone(rank.size());
    std::iota(everyone.begin(), everyone.end(), 0);
    std::shared_ptr<const Topology> topology = co_await topology_of(rank, everyone);
    if (!actor)
      actor.emplace(engine,
                    detail::Group{0, "world", std::move(everyone), rank.id(), std::move(topology)});
  }
  co_return Communicator(*actor);
}

int Communicator::rank() const noexcept { return actor_->group().rank; }
int Communicator::size() const noexcept { return actor_->group().size(); }
const Topology& Communicator::topology() const noexcept { return *actor_->group().topology; }

Buffer Communicator::take_first(std::vector<Buffer>& buffers) {
  if (buffers.empty()) throw Error(Code::invalid_argument, "allreduce_buffers needs a buffer");
  const Buffer first = buffers.front();
  buffers.erase(buffers.begin());
  return first;
}

Task<> Communicator::reduce_all(Actor* actor, Buffer first, std::vector<Buffer> others,
                                detail::Reducer reducer) {
  return actor->perform(Call::of(Operation::allreduce, first, reducer),
                        [first, others = std::move(others), reducer](Exchange& ranks) {
                          return others.empty() ? ring_allreduce(ranks, first, reducer)
                                                : allreduce_several(ranks, first, others, reducer);
                        });
}

Task<> Communicator::spread(Actor* actor, Buffer buffer, int root) {
  return actor->perform(Call::of(Operation::broadcast, buffer, {}, root), [=](Exchange& ranks) {
    if (root < 0 || root >= ranks.size()) {
      throw Error(Code::invalid_argument,
                  fmt::format("the root is {}, but the group has {} ranks", root, ranks.size()));
    }
    return binomial_broadcast(ranks, buffer.bytes(), root);
  });
}

Task<> Communicator::gather_all(Actor* actor, Buffer own, Buffer all) {
  return actor->perform(Call::of(Operation::allgather, own), [=](Exchange& ranks) {
    if (all.count != own.count * ranks.size()) {
      throw Error(Code::invalid_argument,
                  fmt::format("{} ranks give {} elements each, but the output has room for {}",
                              ranks.size(), own.count, all.count));
    }
    copy(own.bytes(), all.slice(ranks.rank() * own.count, own.count).bytes());
    return ring_allgather(ranks, all.bytes());
  });
}

Task<> Communicator::barrier() const {
  return actor_->perform(Call::of(Operation::barrier, {}), &detail::dissemination_barrier);
}

}  // namespace rondo
