#pragma once
#include <rondo/partition/graph/graph.hpp>
#include <rondo/rondo.hpp>

#include <numeric>

// Trades values with the owners of the nodes in a part's halo. An array of values has one for each
// of the part's own nodes, and then one for each in the halo, as the indices of its CSR do.
class Halo {
 public:
  Halo(rondo::Communicator world, const rondo::graph::Part& part)
      : world_(std::move(world)),
        book_(part.nodes().book),
        ids_(part.edges().csr->halo.values<rondo::graph::NodeId>()) {}

  std::int64_t own() const { return book_.size(world_.rank()); }
  std::int64_t size() const { return std::ssize(ids_); }
  // By `fetch`, so far.
  std::size_t bytes_sent() const { return bytes_sent_; }

  // Tells each owner, once, which of its nodes this rank needs. The halo is sorted by owner.
  rondo::Task<> connect() {
    needed_.resize(world_.size());
    provided_.resize(world_.size());
    for (const auto id : ids_) ++needed_[book_.owner(id)];
    co_await world_.alltoall(needed_, provided_);
    wanted_.resize(std::reduce(provided_.begin(), provided_.end()));
    co_await world_.alltoall(ids_, wanted_, needed_, provided_);
    for (auto& id : wanted_) id -= book_.begin(world_.rank());
    theirs_.resize(wanted_.size());
  }

  // Fills in the halo's values.
  rondo::Task<> fetch(std::span<double> values) {
    for (std::size_t i = 0; i < wanted_.size(); ++i) theirs_[i] = values[wanted_[i]];
    co_await world_.alltoall(theirs_, values.subspan(own()), provided_, needed_);
    bytes_sent_ += theirs_.size() * sizeof(double);
  }

  // Adds the halo's values to those of their owners.
  rondo::Task<> add_to_owners(std::span<double> values) {
    co_await world_.alltoall(values.subspan(own()), theirs_, needed_, provided_);
    for (std::size_t i = 0; i < wanted_.size(); ++i) values[wanted_[i]] += theirs_[i];
  }

 private:
  rondo::Communicator world_;
  const rondo::graph::RangeBook& book_;
  std::span<const rondo::graph::NodeId> ids_;
  // For each rank, how many of its nodes this one needs, and the reverse.
  std::vector<std::size_t> needed_;
  std::vector<std::size_t> provided_;
  // The own nodes that each rank in turn needs, and their values.
  std::vector<rondo::graph::NodeId> wanted_;
  std::vector<double> theirs_;
  std::size_t bytes_sent_ = 0;
};
