#include <rondo/collectives/actor/collective_actor.hpp>
#include <rondo/collectives/communicator.hpp>

// The calls that make groups are in groups.cpp and elastic/regroup.cpp.

namespace rondo {
namespace {

using detail::Lease;

Task<> send_in(std::shared_ptr<Lease> lease, detail::Buffer values, int to, int tag,
               std::optional<Duration> timeout) {
  if (to == no_rank) co_return;
  const detail::Evictor::Presence presence(lease->actor().evictor);
  co_await lease->actor().point_to_point.send(values, to, tag, lease->actor().timeout(timeout));
}

Task<Received> receive_in(std::shared_ptr<Lease> lease, detail::Buffer place, int from, int tag,
                          std::optional<Duration> timeout) {
  if (from == no_rank) co_return Received{no_rank, 0};
  const detail::Evictor::Presence presence(lease->actor().evictor);
  co_return co_await lease->actor().point_to_point.receive(place, from, tag,
                                                           lease->actor().timeout(timeout));
}

Task<std::int64_t> agree_in(std::shared_ptr<Lease> lease, std::int64_t value,
                            AgreementOptions options) {
  const detail::Evictor::Presence presence(lease->actor().evictor);
  const detail::Decision decision =
      co_await lease->actor().agreement.reach({.value = value}, options);
  co_return decision.least;
}

}  // namespace

int Communicator::rank() const noexcept { return lease_->group->rank; }
int Communicator::size() const noexcept { return lease_->group->size(); }
int Communicator::epoch() const noexcept { return lease_->group->context.epoch; }
const std::vector<int>& Communicator::members() const noexcept { return lease_->group->members; }
const Topology& Communicator::topology() const noexcept { return lease_->group->topology; }
Algorithm Communicator::last_algorithm() const noexcept { return lease_->last_algorithm; }

Communicator Communicator::with_timeout(Duration limit) const {
  if (limit <= Duration()) throw Error(Code::invalid_argument, "a timeout must be above zero");
  Communicator limited = *this;
  limited.timeout_ = limit;
  return limited;
}

Communicator Communicator::with_algorithm(Algorithm algorithm) const {
  Communicator forced = *this;
  forced.algorithm_ = algorithm;
  return forced;
}

Communicator::Request Communicator::request(Operation operation, ConstAnySpan input,
                                            ConstAnySpan output, int root, Counts counts,
                                            Counts output_counts) const {
  Request made = request(operation, input, output, root);
  made->lists = std::make_unique<detail::Request::Lists>();
  made->lists->bounds = detail::bounds_of(counts);
  made->lists->output_bounds = detail::bounds_of(output_counts);
  return made;
}

Communicator::Request Communicator::request(const std::vector<AnySpan>& buffers) const {
  const AnySpan first = buffers.empty() ? AnySpan() : buffers.front();
  Request made = request(Operation::allreduce, first, first);
  made->lists = std::make_unique<detail::Request::Lists>();
  for (const AnySpan& buffer : buffers) made->lists->buffers.push_back(buffer.buffer_);
  return made;
}

Task<> Communicator::broadcast(AnySpan values, int root) const {
  return perform(request(Operation::broadcast, values, values, root));
}

Task<> Communicator::allgather(ConstAnySpan own, AnySpan all) const {
  return perform(request(Operation::allgather, own, all));
}
Task<> Communicator::allgather(ConstAnySpan own, AnySpan all, Counts counts) const {
  return perform(request(Operation::allgather, own, all, 0, counts));
}

Task<> Communicator::gather(ConstAnySpan own, AnySpan all, int root) const {
  return perform(request(Operation::gather, own, all, root));
}
Task<> Communicator::gather(ConstAnySpan own, AnySpan all, Counts counts, int root) const {
  return perform(request(Operation::gather, own, all, root, counts));
}

Task<> Communicator::scatter(ConstAnySpan all, AnySpan own, int root) const {
  return perform(request(Operation::scatter, all, own, root));
}
Task<> Communicator::scatter(ConstAnySpan all, AnySpan own, Counts counts, int root) const {
  return perform(request(Operation::scatter, all, own, root, counts));
}

Task<> Communicator::alltoall(ConstAnySpan input, AnySpan output) const {
  return perform(request(Operation::alltoall, input, output));
}
Task<> Communicator::alltoall(ConstAnySpan input, AnySpan output, Counts input_counts,
                              Counts output_counts) const {
  return perform(request(Operation::alltoall, input, output, 0, input_counts, output_counts));
}

Task<> Communicator::barrier() const { return perform(request(Operation::barrier, {}, {})); }

Task<> Communicator::send(ConstAnySpan values, int to, int tag) const {
  return send_in(lease_, values.buffer_, to, tag, timeout_);
}

Task<Received> Communicator::receive(AnySpan place, int from, int tag) const {
  return receive_in(lease_, place.buffer_, from, tag, timeout_);
}

Task<std::int64_t> Communicator::agree(std::int64_t value, AgreementOptions options) const {
  return agree_in(lease_, value, options);
}

}  // namespace rondo
