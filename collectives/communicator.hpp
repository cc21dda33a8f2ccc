#pragma once
#include <rondo/collectives/detail/buffer.hpp>
#include <rondo/collectives/reduction.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/topology/topology.hpp>

#include <vector>

namespace rondo {
namespace detail {
class CollectiveActor;
}  // namespace detail

/// A rank's handle on a group of ranks. It is cheap to copy, and good until the rank ends.
///
/// Every member must make the same calls in the same order, which is the order in which they are
/// first awaited. Buffers are any contiguous ranges of trivially copyable elements. They are the
/// call's until it returns, and are not touched afterwards, however it ends.
///
/// A call throws if a member is lost (`Code::rank_lost`, `rank_finished`), calls something else
/// (`mismatch`), is late for longer than the timeout (`timeout`), or was cancelled (`revoked`). The
/// buffer may then hold partial results, and that call and all later ones fail on every member.
class Communicator {
 public:
  /// The group of all ranks of the job. Every call gives the same one.
  static Task<Communicator> world(Rank& rank);

  int rank() const noexcept;
  int size() const noexcept;
  const Topology& topology() const noexcept;

  /// Replaces each element by its reduction over all members. Every member gets the same bits, and
  /// so does every run on the same layout. `combine` is a built-in `Reduction`, or a function of
  /// two elements that is associative and commutative.
  template <detail::MutableElements R, class Combine = Reduction>
  Task<> allreduce(R&& values, Combine combine = sum) const {
    using T = std::ranges::range_value_t<R>;
    if constexpr (std::same_as<Combine, Reduction>) {
      return reduce_all(actor_, detail::buffer_of(values), {}, detail::reducer_of<T>(combine));
    } else {
      return reduce_all_by<T>(actor_, detail::buffer_of(values), {}, std::move(combine));
    }
  }

  /// The same over several local buffers of one length, such as a `vector<span<float>>`: each of
  /// them counts as an input, and gets the result. Members may have different numbers of them.
  template <std::ranges::range Buffers, class Combine = Reduction>
    requires detail::MutableElements<std::ranges::range_reference_t<Buffers>>
  Task<> allreduce_buffers(Buffers&& buffers, Combine combine = sum) const {
    using T = std::ranges::range_value_t<std::ranges::range_value_t<Buffers>>;
    std::vector<detail::Buffer> others;
    for (auto&& buffer : buffers) others.push_back(detail::buffer_of(buffer));
    const detail::Buffer first = take_first(others);
    return reduce_all_by<T>(actor_, first, std::move(others), std::move(combine));
  }

  /// Copies the root's elements to every other member, each of which must have room for as many.
  template <detail::MutableElements R>
  Task<> broadcast(R&& values, int root) const {
    return spread(actor_, detail::buffer_of(values), root);
  }

  /// Fills `all` with every member's `own`, in rank order. So it is `size()` times as long. `own`
  /// may be this member's part of it.
  template <detail::Elements Own, detail::MutableElements All>
    requires std::same_as<std::ranges::range_value_t<Own>, std::ranges::range_value_t<All>>
  Task<> allgather(Own&& own, All&& all) const {
    return gather_all(actor_, detail::buffer_of(own), detail::buffer_of(all));
  }

  /// Returns once every member has called it.
  Task<> barrier() const;

 private:
  using Actor = detail::CollectiveActor;
  friend Actor;
  explicit Communicator(Actor& actor) noexcept : actor_(&actor) {}

  static detail::Buffer take_first(std::vector<detail::Buffer>& buffers);
  static Task<> reduce_all(Actor* actor, detail::Buffer first, std::vector<detail::Buffer> others,
                           detail::Reducer reducer);
  static Task<> spread(Actor* actor, detail::Buffer buffer, int root);
  static Task<> gather_all(Actor* actor, detail::Buffer own, detail::Buffer all);

  /// Keeps `combine` for as long as it is needed.
  template <class T, class Combine>
  static Task<> reduce_all_by(Actor* actor, detail::Buffer first,
                              std::vector<detail::Buffer> others, Combine combine) {
    const Task<> call = reduce_all(actor, first, std::move(others), detail::reducer_of<T>(combine));
    co_await call;
  }

  Actor* actor_;
};

}  // namespace rondo
