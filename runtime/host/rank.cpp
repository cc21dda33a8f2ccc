#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/rank.hpp>

namespace rondo {

int Rank::id() const noexcept { return engine_.id; }
int Rank::size() const noexcept { return engine_.size; }
Duration Rank::now() const { return engine_.loop.now(); }
Task<> Rank::sleep(Duration length) { return detail::sleep_for(length); }
std::uint64_t Rank::random() { return engine_.host.random(); }

std::vector<Metric> Rank::metrics() const {
  std::vector<Metric> all{{"rondo_uptime_seconds", {}, detail::to_seconds(now())}};
  engine_.network->router.add_metrics(all);
  engine_.actors->add_metrics(all);
  for (const auto& add_more : engine_.metric_sources) add_more(all);
  for (Metric& metric : all) metric.labels["rank"] = std::to_string(id());
  return all;
}

Rank& this_rank() { return *detail::Loop::current().engine().rank; }

}  // namespace rondo
