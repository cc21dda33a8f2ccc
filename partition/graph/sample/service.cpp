#include <rondo/partition/graph/sample/row_copies.hpp>
#include <rondo/partition/graph/sample/service.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>
#include <rondo/runtime/actor/in_time.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {

struct EdgesRequest {
  DrawRule rule;
  Numbers nodes;
};

struct RowsRequest {
  std::size_t set;
  Numbers ids;
};

/// Answers for one part. Its work is offloaded, as the arrays may be mapped from a disk, and so
/// that it delays none of the rank's collectives.
struct PartServer {
  std::shared_ptr<const Catalog> catalog;
  int part;

  Task<Drawn> handle(EdgesRequest request) const {
    co_return co_await offload(
        [&] { return draw_edges(*catalog, part, request.rule, request.nodes); });
  }
  Task<ByteVector> handle(RowsRequest request) const {
    co_return co_await offload(
        [&] { return pack_rows(catalog->sets().at(request.set), part, request.ids); });
  }
};

/// Lasts for as long as its rank may sample. The others wait for its end, however that comes.
struct SamplingLease {};

Task<std::shared_ptr<Service>> Service::start(Communicator world,
                                              std::function<std::vector<Part>()> find,
                                              std::size_t cache_bytes, bool with_names) {
  Context context(std::move(world), {});
  auto self = std::make_shared<Service>();
  co_await context.step([&] {
    self->catalog_ = std::make_shared<Catalog>(find(), with_names);
    self->caches_ = RowCache::for_types(self->catalog(), cache_bytes);
  });
  co_await context.expect_same("the graph to serve", self->catalog().description());
  std::exception_ptr failure;
  try {
    co_await self->meet(context);
    co_return self;
  } catch (...) {
    failure = std::current_exception();
  }
  co_await shield(self->own_lease_.stop());
  co_await shield(self->stop_servers());
  std::rethrow_exception(failure);
}

Task<> Service::meet(Context& context) {
  own_lease_ = this_rank().spawn<SamplingLease>();
  std::vector<std::pair<int, ActorRef<PartServer>>> own;
  for (const Part& part : catalog_->parts()) {
    own_servers_.push_back(this_rank().spawn<PartServer>(catalog_, part.index));
    own.emplace_back(part.index, own_servers_.back());
  }
  leases_ = co_await context.gather(own_lease_);
  const auto all = co_await context.gather(own);

  const auto refuse = [&](std::size_t part, const char* fault) {
    context.throw_together(
        {Code::invalid_argument,
         fmt::format("each of the graph's {} parts must be given by one rank, but part {} is {}",
                     servers_.size(), part, fault)});
  };
  servers_.resize(catalog_->sets()[0].book.parts());
  for (const auto& theirs : all) {
    for (const auto& [part, server] : theirs) {
      if (servers_[part]) refuse(part, "given twice");
      servers_[part] = server;
    }
  }
  for (std::size_t part = 0; part < servers_.size(); ++part) {
    if (!servers_[part]) refuse(part, "missing");
  }
}

Task<> Service::close(std::shared_ptr<Service> self) {
  self->is_closed_ = true;
  co_await self->own_lease_.stop();
  for (const auto& lease : self->leases_) static_cast<void>(co_await lease.stopped());
  co_await self->stop_servers();
}

Task<> Service::stop_servers() {
  for (const auto& server : own_servers_) co_await server.stop();
}

void Service::check_open() const {
  if (is_closed_) throw Error(Code::stopped, "this rank has closed the graph's service");
}

template <class T>
Task<T> Service::answer_of(int part, Task<T> ask) {
  const int rank = servers_[part].rank();
  try {
    co_return co_await rondo::detail::in_time(rank, "serving its part", std::move(ask));
  } catch (const Error& error) {
    if (error.code() != Code::stopped) throw;
    throw Error(Code::stopped,
                fmt::format("rank {} no longer serves part {}, as it has ended without closing the "
                            "service: {}",
                            rank, part, error.what()),
                {rank});
  }
}

Task<Drawn> Service::ask_for_edges(int part, DrawRule rule, std::span<const NodeId> nodes) {
  EdgesRequest request{rule, {nodes.begin(), nodes.end()}};
  Drawn drawn = co_await answer_of(part, servers_[part].ask(moved(request)));
  bytes_ += 2 * (nodes.size() + drawn.edges.size()) * sizeof(NodeId);
  co_return drawn;
}

Task<ByteVector> Service::ask_for_rows(int part, std::size_t set,
                                       std::span<const std::int64_t> ids) {
  RowsRequest request{set, {ids.begin(), ids.end()}};
  ByteVector packed = co_await answer_of(part, servers_[part].ask(moved(request)));
  bytes_ += ids.size_bytes() + packed.size();
  fetched_rows_ += ids.size();
  co_return packed;
}

}  // namespace rondo::graph::detail
