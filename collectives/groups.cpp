#include <rondo/collectives/actor/collective_actor.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <list>
#include <numeric>

// How groups are made and freed.

namespace rondo {
namespace detail {
namespace {

/// Owns a rank's groups. A handle only holds a lease, so it may be dropped on any thread and at any
/// time; a group without one is freed when the next is made.
class Groups {
 public:
  explicit Groups(Engine& engine) : engine_(engine) {}
  Groups(const Groups&) = delete;
  Groups& operator=(const Groups&) = delete;
  ~Groups() {
    for (const Entry& entry : entries_) {
      if (const std::shared_ptr<Lease> lease = entry.lease.lock()) lease->live_actor = nullptr;
    }
  }

  Communicator add(Context context, std::string name, std::shared_ptr<const Roster> roster) {
    // What other members may still need to hear of a group is in the bulletin.
    entries_.remove_if([](const Entry& entry) {
      return entry.lease.expired() && !entry.actor->revocation.is_held_back();
    });
    const int rank = roster->rank_of(engine_.id);
    auto actor = std::make_unique<CollectiveActor>(
        engine_,
        std::make_shared<const Group>(Group{context, std::move(name), std::move(roster), rank}));
    auto lease = std::make_shared<Lease>(Lease{actor->shared_group, &engine_.loop, actor.get()});
    entries_.push_back({std::move(actor), lease});
    return CollectiveActor::handle_on(std::move(lease));
  }

  std::optional<Communicator> world;

 private:
  struct Entry {
    std::unique_ptr<CollectiveActor> actor;
    std::weak_ptr<Lease> lease;
  };
  Engine& engine_;
  std::list<Entry> entries_;
};

/// For the next group that is made of `parent` in this way. Each member counts these for itself.
Context next_context(CollectiveActor& parent, std::uint64_t way) {
  const std::array words{parent.group.context.channel(), way, parent.offspring[way]++};
  return {stable_hash(bytes_of(words)), parent.group.context.epoch};
}

/// `ranks` are the parent's.
Communicator derive(CollectiveActor& parent, Context context, std::string name,
                    std::vector<int> ranks) {
  for (int& rank : ranks) rank = parent.group.members[rank];
  Engine& engine = parent.engine;
  return engine.services.get<Groups>(engine).add(
      context, std::move(name),
      std::make_shared<Roster>(*engine.network->layout, std::move(ranks)));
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
  Context context = next_context(actor, way);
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
  const Context context = next_context(actor, way);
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
  const Context context = next_context(actor, stable_hash(std::as_bytes(std::span(sorted))));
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

Task<Communicator> shrink_group(Communicator parent, AgreementOptions options) {
  CollectiveActor& actor = CollectiveActor::of(parent);
  const Group& group = actor.group;
  // A loop that shrinks after every failure would otherwise repeat a wrong call in silence.
  if (const Error* cause = actor.revocation.cause();
      cause != nullptr &&
      (cause->code() == Code::mismatch || cause->code() == Code::invalid_argument)) {
    log(Level::warning,
        [&] { return fmt::format("shrinking will not mend this: {}", cause->what()); });
  }
  actor.revocation.revoke(actor.calls.open_number(),
                          {Code::revoked,
                           fmt::format("rank {} is shrinking \"{}\"", group.self(), group.name),
                           {group.self()},
                           "shrink"});
  actor.engine.unobserved->observe(*actor.revocation.cause());
  const Decision decision = co_await actor.agreement.reach(true, 0, options);
  for (const int rank : decision.gone) {
    actor.engine.unobserved->observe(UnobservedErrors::Cause::end_of(group.members[rank]));
  }
  // Only now, as a shrink that met an `agree` must not count on the members that made it.
  Context context = next_context(actor, 0);
  ++context.epoch;
  std::vector<int> ranks = first_ranks(parent.size());
  std::erase_if(ranks, [&](int rank) { return std::ranges::binary_search(decision.gone, rank); });
  // "world", "world@1", "world@2", and so on.
  const std::string suffix = fmt::format("@{}", group.context.epoch);
  std::string name = group.name;
  if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  name += fmt::format("@{}", context.epoch);
  co_return derive(actor, context, std::move(name), std::move(ranks));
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
    Everyone(const detail::Layout& layout, int size) : Roster(layout, detail::first_ranks(size)) {}
  };
  detail::Engine& engine = detail::Loop::current().engine();
  auto& groups = engine.services.get<detail::Groups>(engine);
  if (!groups.world) {
    const std::shared_ptr<const detail::Layout>& layout = engine.network->layout;
    groups.world =
        groups.add({}, "world", {layout, &layout->derived.get<Everyone>(*layout, rank.size())});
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

Task<Communicator> Communicator::shrink(AgreementOptions options) const {
  return detail::shrink_group(*this, options);
}

}  // namespace rondo
