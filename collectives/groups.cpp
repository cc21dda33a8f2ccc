#include <rondo/collectives/actor/groups.hpp>
#include <rondo/collectives/elastic/regroup.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/core.h>

#include <numeric>

// The calls that make a group of some members of another.

namespace rondo {
namespace detail {
namespace {

/// `ranks` are the parent's.
Communicator derive(CollectiveActor& parent, ContextId context, std::string name,
                    std::vector<int> ranks) {
  for (int& rank : ranks) rank = parent.group.members[rank];
  return Groups::of(parent.engine).add(context, std::move(name), std::move(ranks));
}

std::vector<int> first_ranks(int count) {
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

Task<Communicator> split_group(Communicator parent, int colour, int key) {
  struct Wish {
    int colour;
    int key;
  };
  CollectiveActor& actor = CollectiveActor::of(parent);
  const auto way = static_cast<std::uint64_t>(Operation::split);
  std::string name =
      fmt::format("{}/split {}, colour {}", actor.group.name, actor.offspring[way], colour);
  ContextId context = next_context(actor, way);
  context.group += static_cast<std::uint32_t>(colour);

  std::vector<Wish> wishes(parent.size(), {colour, key});
  co_await CollectiveActor::perform(parent, parent, Operation::split,
                                    std::span(&wishes[parent.rank()], 1), wishes);
  std::vector<int> ranks = first_ranks(parent.size());
  std::erase_if(ranks, [&](int rank) { return wishes[rank].colour != colour; });
  std::ranges::sort(ranks, {}, [&](int rank) { return std::pair(wishes[rank].key, rank); });
  co_return derive(actor, context, std::move(name), std::move(ranks));
}

Task<Communicator> duplicate_group(Communicator parent) {
  CollectiveActor& actor = CollectiveActor::of(parent);
  const auto way = static_cast<std::uint64_t>(Operation::duplicate);
  std::string name = fmt::format("{}/duplicate {}", actor.group.name, actor.offspring[way]);
  const ContextId context = next_context(actor, way);
  co_await CollectiveActor::perform(parent, parent, Operation::duplicate);
  co_return derive(actor, context, std::move(name), first_ranks(parent.size()));
}

void check_subgroup(const Communicator& parent, const std::vector<int>& sorted) {
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (sorted[i] < 0 || sorted[i] >= parent.size()) {
      throw Error(Code::invalid_argument,
                  fmt::format("there is no rank {} in a group of {}", sorted[i], parent.size()));
    }
    if (i > 0 && sorted[i] == sorted[i - 1]) {
      throw Error(Code::invalid_argument,
                  fmt::format("rank {} is in the subgroup twice", sorted[i]));
    }
  }
  if (!std::ranges::binary_search(sorted, parent.rank())) {
    throw Error(Code::invalid_argument,
                fmt::format("rank {} asks for a subgroup that it is not in", parent.rank()));
  }
}

Task<Communicator> subgroup_of(Communicator parent, std::vector<int> ranks) {
  std::vector<int> sorted = ranks;
  std::ranges::sort(sorted);
  check_subgroup(parent, sorted);
  CollectiveActor& actor = CollectiveActor::of(parent);
  // The order plays no part in the context, so members that differ in it meet, and are told.
  const ContextId context = next_context(actor, stable_hash(std::as_bytes(std::span(sorted))));
  const auto order = static_cast<int>(stable_hash(std::as_bytes(std::span(ranks))));
  std::string name = fmt::format("{}/{:.60}", actor.group.name, name_ranks(sorted));
  Communicator group = derive(actor, context, std::move(name), std::move(ranks));
  co_await CollectiveActor::perform(group, parent, Operation::subgroup, {}, {}, order);
  co_return group;
}

Task<std::optional<Communicator>> leaders_of(Communicator parent) {
  if (parent.topology().leader_of(parent.rank()) != parent.rank()) co_return std::nullopt;
  co_return co_await subgroup_of(parent, parent.topology().leaders);
}

}  // namespace

void Lease::throw_foreign() const {
  throw Error(
      Code::invalid_argument,
      fmt::format("this communicator, \"{}\" of rank {}, belongs to a rank that has ended, or "
                  "to another than the one that uses it",
                  group->name, group->self()));
}

}  // namespace detail

Task<Communicator> Communicator::world(Rank& rank) {
  struct Everyone : detail::Roster {
    Everyone(const detail::PeerTable& peers, int size) : Roster(peers, detail::first_ranks(size)) {}
  };
  detail::Engine& engine = detail::Loop::current().engine();
  auto& groups = detail::Groups::of(engine);
  if (!groups.world && rank.is_newcomer()) groups.world = detail::group_of_newcomer(engine);
  if (!groups.world) {
    const detail::PeerTable& peers = engine.network->peers;
    const std::shared_ptr<const detail::Roster> everyone(
        peers.layout, &peers.layout->derived.get<Everyone>(peers, rank.size()));
    groups.world = groups.add({}, "world", everyone);
    detail::CollectiveActor::of(*groups.world).admits_newcomers = true;
  }
  co_return *groups.world;
}

Task<Communicator> Communicator::split(int colour, int key) const {
  return detail::split_group(*this, colour, key);
}

Task<Communicator> Communicator::duplicate() const { return detail::duplicate_group(*this); }

Task<Communicator> Communicator::subgroup(std::vector<int> ranks) const {
  return detail::subgroup_of(*this, std::move(ranks));
}

Task<Communicator> Communicator::node_group() const {
  return subgroup(topology().local_group(rank()));
}

Task<std::optional<Communicator>> Communicator::leader_group() const {
  return detail::leaders_of(*this);
}

}  // namespace rondo
