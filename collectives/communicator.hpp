#pragma once
#include <rondo/collectives/algorithm.hpp>
#include <rondo/collectives/any_span.hpp>
#include <rondo/collectives/group/request.hpp>
#include <rondo/collectives/shared_allocator.hpp>
#include <rondo/runtime/moved.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/topology/topology.hpp>

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace rondo {
namespace detail {

template <class R>
concept Readable = std::convertible_to<R, ConstAnySpan>;
template <class R>
concept Writable = std::convertible_to<R, AnySpan>;
/// A `Reduction` or a function. Which function is left to a later check, with a better message.
template <class How>
concept Reducing = !std::ranges::range<How> && !Readable<How>;

}  // namespace detail

/// How many elements each member has, in rank order. Their parts lie one after another. A call
/// copies it at once.
using Counts = std::span<const std::size_t>;

/// As the source of `receive`: whichever member's message comes first.
inline constexpr int any_rank = -1;
/// As the peer of `send` or `receive`: nobody, such as the neighbour beyond the edge of a grid. The
/// call returns at once, and leaves its buffer alone. No slip in arithmetic on ranks gives this.
inline constexpr int no_rank = std::numeric_limits<int>::min();

/// What `receive` got.
struct Received {
  int source = 0;
  std::size_t count = 0;  ///< Of elements.
};

/// For `agree` and `shrink`.
struct AgreementOptions {
  /// Whether more than half of the members must be left. Without that, the two sides of a cut
  /// network each go on as if they were the job.
  bool needs_majority = true;
};

/// A rank's handle on a group of ranks. It is cheap to copy. Its calls work on that rank alone. A
/// group is freed once its handles and calls are gone. Ranks in arguments are the group's own, and
/// those in errors are the job's.
///
/// Every member must make the same collective calls in the same order, which is the order in which
/// they are first awaited. Buffers are the call's until it returns, and are not touched afterwards,
/// however it ends. Where a call has an input and an output, they must have one type, and must not
/// overlap unless it says so; the input is then left whole, even by a call that fails.
///
/// `how` is a built-in `Reduction`, or a function of two elements that is associative and, except
/// in a scan, commutative. Every member gets the same bits, and so does every run on one layout.
///
/// A call throws if a member is lost (`Code::rank_lost`, `rank_finished`), calls something else
/// (`mismatch`), has wrong arguments (`invalid_argument`), is late for longer than the timeout
/// (`timeout`), or was cancelled (`revoked`). The output may then hold partial results, and that
/// call and all later ones fail on every member, except `subgroup` and those that agree.
///
/// Types of your own are compared as messages are, or by name and size if they have private fields,
/// bit-fields or a union. Two different reduction functions cannot be told apart.
class Communicator {
 public:
  /// The group of all ranks that began the job, or on a newcomer the group that has admitted it.
  /// Every call gives the same one.
  static Task<Communicator> world(Rank& rank);

  /// This member's place in the group, from 0 to `size() - 1`.
  int rank() const noexcept;
  int size() const noexcept;
  /// The job's rank for each of the group's.
  const std::vector<int>& members() const noexcept;
  /// Where the members sit. Like `members`, it is good for as long as this handle.
  const Topology& topology() const noexcept;

  // Reductions, element by element.

  /// Gives every member the reduction over all members.
  template <detail::Writable R = AnySpan, detail::Reducing How = Reduction>
  Task<> allreduce(R&& values, How&& how = Reduction::sum) const {
    return allreduce(values, values, std::forward<How>(how));
  }
  template <class R, detail::Reducing How = Reduction>
    requires(!detail::Writable<R>)
  Task<> allreduce(R&& /*values*/, How&& /*how*/ = Reduction::sum) const {
    static_assert(
        sizeof(R) == 0,
        "rondo: allreduce needs a contiguous range of trivially copyable elements that is "
        "neither const nor a temporary; for a single value, pass rondo::one(value)");
    return {};
  }
  /// The same into `output`, which may be `input` itself.
  template <detail::Readable In = ConstAnySpan, detail::Writable Out = AnySpan,
            detail::Reducing How = Reduction>
  Task<> allreduce(In&& input, Out&& output, How&& how = Reduction::sum) const {
    return reducing<In>(request(Operation::allreduce, input, output), std::forward<How>(how));
  }
  /// The same over several local buffers of one length, such as a `vector<span<float>>`: each of
  /// them counts as an input, and gets the result. Members may have different numbers of them,
  /// except for an average.
  /// Half types are rounded once more than in `allreduce`.
  template <std::ranges::range Buffers, detail::Reducing How = Reduction>
    requires detail::Writable<std::ranges::range_reference_t<Buffers>>
  Task<> allreduce_buffers(Buffers&& buffers, How&& how = Reduction::sum) const {
    std::vector<AnySpan> all;
    for (auto&& buffer : buffers) all.emplace_back(buffer);
    return reducing<std::ranges::range_reference_t<Buffers>>(request(all), std::forward<How>(how));
  }

  /// Gives the reduction to the root alone. The other members' values stay as they are.
  template <detail::Writable R = AnySpan, detail::Reducing How = Reduction>
  Task<> reduce(R&& values, int root, How&& how = Reduction::sum) const {
    return reduce(values, values, root, std::forward<How>(how));
  }
  /// The same into the root's `output`. The others' is not looked at.
  template <detail::Readable In = ConstAnySpan, detail::Writable Out = AnySpan,
            detail::Reducing How = Reduction>
  Task<> reduce(In&& input, Out&& output, int root, How&& how = Reduction::sum) const {
    return reducing<In>(request(Operation::reduce, input, output, root), std::forward<How>(how));
  }

  /// Reduces `all`, and gives each member its part: an equal one, or as `counts` says. `own` may be
  /// this member's part of `all`.
  template <detail::Readable In = ConstAnySpan, detail::Reducing How = Reduction>
  Task<> reduce_scatter(In&& all, AnySpan own, How&& how = Reduction::sum) const {
    return reducing<In>(request(Operation::reduce_scatter, all, own), std::forward<How>(how));
  }
  template <detail::Readable In = ConstAnySpan, detail::Reducing How = Reduction>
  Task<> reduce_scatter(In&& all, AnySpan own, Counts counts, How&& how = Reduction::sum) const {
    return reducing<In>(request(Operation::reduce_scatter, all, own, 0, counts),
                        std::forward<How>(how));
  }

  /// Gives each member the reduction over itself and all lower ranks. `output` may be `input`.
  template <detail::Readable In = ConstAnySpan, detail::Reducing How = Reduction>
  Task<> scan(In&& input, AnySpan output, How&& how = Reduction::sum) const {
    return reducing<In>(request(Operation::scan, input, output), std::forward<How>(how));
  }
  /// The same over the lower ranks alone. Rank 0's output stays as it is.
  template <detail::Readable In = ConstAnySpan, detail::Reducing How = Reduction>
  Task<> exclusive_scan(In&& input, AnySpan output, How&& how = Reduction::sum) const {
    return reducing<In>(request(Operation::exclusive_scan, input, output), std::forward<How>(how));
  }

  // Moving elements. `all` has a part for each member, in rank order: equal ones, or as `counts`
  // says. `own` may be this member's part of it.

  /// Copies the root's elements to every other member, each of which must have room for as many.
  Task<> broadcast(AnySpan values, int root) const;
  /// Fills every member's `all` with every member's `own`.
  Task<> allgather(ConstAnySpan own, AnySpan all) const;
  Task<> allgather(ConstAnySpan own, AnySpan all, Counts counts) const;
  /// The same for the root alone. The others' `all` and `counts` are not looked at.
  Task<> gather(ConstAnySpan own, AnySpan all, int root) const;
  Task<> gather(ConstAnySpan own, AnySpan all, Counts counts, int root) const;
  /// The reverse of `gather`.
  Task<> scatter(ConstAnySpan all, AnySpan own, int root) const;
  Task<> scatter(ConstAnySpan all, AnySpan own, Counts counts, int root) const;
  /// Part j of member i's input becomes part i of member j's output. With equal parts, `output` may
  /// be `input` itself.
  Task<> alltoall(ConstAnySpan input, AnySpan output) const;
  Task<> alltoall(ConstAnySpan input, AnySpan output, Counts input_counts,
                  Counts output_counts) const;

  /// Returns once every member has called it.
  Task<> barrier() const;

  // Between two members, beside the order of the collectives. Messages with one source and tag
  // match receives in the order in which both were first awaited.

  /// Returns when `values` may be used again. Only a small message is sent before it is asked for;
  /// cancelling the send of any other revokes the communicator.
  /// A message that is never received fails a rank as it ends.
  Task<> send(ConstAnySpan values, int to, int tag = 0) const;
  /// `place` may have room to spare. A message that does not fit, or has another type, is a
  /// mismatch. A receive that is cancelled, or times out, leaves its message for the next. One from
  /// `any_rank` fails once for each member that is lost, and for good when no other is left.
  Task<Received> receive(AnySpan place, int from, int tag = 0) const;

  // New groups. Their calls neither wait for nor disturb those of any other group.

  /// Members with one colour form a group, ordered by key and then by rank. All must call it.
  Task<Communicator> split(int colour, int key = 0) const;
  /// The same members again. All must call it.
  Task<Communicator> duplicate() const;
  /// These members, in this order. They alone call it, each with the same list.
  Task<Communicator> subgroup(std::vector<int> ranks) const;
  /// The members on this rank's node, with their leader first. They alone need call it.
  Task<Communicator> node_group() const;
  /// One member for each node. They alone need call it, and any other gets nothing.
  Task<std::optional<Communicator>> leader_group() const;

  // Going on after a failure. Every member that is left must make these calls, in one order. They
  // throw `Code::rank_lost` if too few are left or if the others have gone on without this one, and
  // `Code::timeout` if one that lives does not come. All that return get the same answer.

  /// The least of the survivors' values. Pass a count of finished steps, or whether the last call
  /// succeeded, to learn what has completed everywhere.
  Task<std::int64_t> agree(std::int64_t value, AgreementOptions options = {}) const;
  /// Revokes this communicator, and gives one of the survivors, in their old order. A member that
  /// dies meanwhile may be among them, and is then found by the next call.
  Task<Communicator> shrink(AgreementOptions options = {}) const;

  // Changing the members of a running job. `Elastic` does all this, and passes on the state too. A
  // member may call `shrink`, `admit` or `leave` where another calls any of the three.

  /// Gives this group itself if nothing has changed, at the cost of one small allreduce. Otherwise
  /// it shrinks, and appends the newcomers that wait at any member. These count towards a majority
  /// from their next agreement on. It is for the world, and then for each group that replaces it.
  Task<Communicator> admit() const;
  /// Leaves in good order: this member still counts towards the majority that goes on without it.
  Task<> leave() const;
  /// From now on, once most members have waited this long in a call, they take those that are in
  /// none for dead. It holds for the groups that replace this one. Every member should call it.
  void evict_after(Duration limit) const;
  /// How many times a group has been replaced on the way to this one, modulo 65,536.
  int epoch() const noexcept;

  /// A handle on the same group whose calls have this timeout in place of the job's. `agree` and
  /// `shrink` keep the job's, and so do new groups once they are made.
  [[nodiscard]] Communicator with_timeout(Duration limit) const;

  // Algorithms.

  /// A handle on the same group whose collectives use that algorithm, or throw
  /// `Code::invalid_argument` if they cannot. Members must agree on it, call by call.
  [[nodiscard]] Communicator with_algorithm(Algorithm algorithm) const;
  /// The one that this member's latest collective used.
  Algorithm last_algorithm() const noexcept;

 private:
  using Operation = detail::Operation;
  using Request = std::unique_ptr<detail::Request>;
  friend detail::CollectiveActor;

  explicit Communicator(std::shared_ptr<detail::Lease> lease) noexcept : lease_(std::move(lease)) {}

  Request request(Operation operation, const ConstAnySpan& input, const ConstAnySpan& output,
                  int root = 0) const {
    auto made =
        std::make_unique<detail::Request>(lease_, operation, input.buffer_, output.buffer_, root);
    made->algorithm = algorithm_;
    made->timeout = timeout_;
    return made;
  }
  Request request(Operation operation, ConstAnySpan input, ConstAnySpan output, int root,
                  Counts counts, Counts output_counts = {}) const;
  Request request(const std::vector<AnySpan>& buffers) const;

  static Task<> perform(Request request) noexcept { return Task<>(request.release()); }

  template <class R, class How>
  static Task<> reducing(Request&& request, How&& how) {
    if constexpr (std::same_as<std::decay_t<How>, Reduction>) {
      if constexpr (std::ranges::range<R>) {
        static_assert(detail::data_type_of<std::ranges::range_value_t<R>>() != DataType::bytes,
                      "rondo: this type has no built-in reductions; pass a function of two values");
      }
      request->reducer.built_in = how;
      return perform(std::move(request));
    } else {
      static_assert(std::ranges::range<R>, "rondo: a function can only reduce a typed range");
      return keeping<std::ranges::range_value_t<R>>(std::move(request),
                                                    detail::take(std::forward<How>(how)));
    }
  }

  /// Keeps `combine` for as long as it is needed.
  template <class T, class Combine>
  static Task<> keeping(Request request, Combine combine) {
    request->reducer = detail::reducer_of<T>(combine);
    const Task<> call = perform(std::move(request));
    co_await call;
  }

  std::shared_ptr<detail::Lease> lease_;
  Algorithm algorithm_ = Algorithm::automatic;
  std::optional<Duration> timeout_;
};

}  // namespace rondo
