#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/partition/graph/sample/draw.hpp>
#include <rondo/partition/graph/sample/recycler.hpp>
#include <rondo/partition/graph/sample/row_cache.hpp>
#include <rondo/partition/graph/subgraph.hpp>
#include <rondo/runtime/actor.hpp>

#include <atomic>

namespace rondo::graph::detail {

struct PartServer;
struct SamplingLease;

/// A rank's end of a `GraphService`: its own parts, and the way to the actors of all others.
class Service {
 public:
  /// `find` gives this rank's parts. It may block or throw.
  static Task<std::shared_ptr<Service>> start(Communicator world,
                                              std::function<std::vector<Part>()> find,
                                              std::size_t cache_bytes, bool with_names);
  static Task<> close(std::shared_ptr<Service> self);
  /// Throws `Code::stopped` after that.
  void check_open() const;

  const Catalog& catalog() const noexcept { return *catalog_; }
  ArrayRecycler& recycler() const noexcept { return *recycler_; }
  /// Null if that set has none.
  RowCache* cache(std::size_t set) const { return caches_[set].get(); }

  /// `draw_edges` and `pack_rows`, for a part of another rank.
  Task<Drawn> ask_for_edges(int part, DrawRule rule, std::span<const NodeId> nodes);
  Task<ByteVector> ask_for_rows(int part, std::size_t set, std::span<const std::int64_t> ids);

  void count_cached(std::size_t rows) noexcept { cached_rows_ += rows; }
  Traffic traffic() const noexcept { return {bytes_, fetched_rows_, cached_rows_}; }

 private:
  Task<> meet(class Context& context);
  Task<> stop_servers();
  template <class T>
  Task<T> answer_of(int part, Task<T> ask);

  std::shared_ptr<const Catalog> catalog_;
  std::shared_ptr<ArrayRecycler> recycler_ = std::make_shared<ArrayRecycler>();
  std::vector<std::unique_ptr<RowCache>> caches_;
  /// By part, and by rank.
  std::vector<ActorRef<PartServer>> servers_;
  std::vector<ActorRef<SamplingLease>> leases_;
  std::vector<ActorRef<PartServer>> own_servers_;
  ActorRef<SamplingLease> own_lease_;
  bool is_closed_ = false;
  std::atomic<std::int64_t> bytes_ = 0;
  std::atomic<std::int64_t> fetched_rows_ = 0;
  std::atomic<std::int64_t> cached_rows_ = 0;
};

}  // namespace rondo::graph::detail
