#include <rondo/partition/dag/report.hpp>
#include <rondo/runtime/base/table.hpp>

#include <nlohmann/json.hpp>

namespace rondo::dag {

std::string Report::json() const {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const StageReport& stage : stages) {
    list.push_back({{"rank", stage.rank},
                    {"batches", stage.batches},
                    {"seconds", stage.seconds},
                    {"fastest_seconds", stage.fastest_seconds},
                    {"received_bytes", stage.received_bytes},
                    {"sent_bytes", stage.sent_bytes},
                    {"peak_memory", stage.peak_memory},
                    {"operations", stage.operations}});
  }
  const Json whole = {{"format", "rondo-report"}, {"format_version", 1}, {"stages", list}};
  return whole.dump(2) + '\n';
}

std::string Report::table() const {
  using rondo::detail::with_commas;
  std::vector<std::vector<std::string>> rows = {
      {"part", "rank", "batches", "mean ms", "fastest ms", "received", "sent", "peak memory"}};
  for (const StageReport& stage : stages) {
    const double mean =
        stage.seconds / static_cast<double>(std::max<std::int64_t>(stage.batches, 1));
    rows.push_back({std::to_string(rows.size() - 1), std::to_string(stage.rank),
                    with_commas(stage.batches), fmt::format("{:.2f}", 1e3 * mean),
                    fmt::format("{:.2f}", 1e3 * stage.fastest_seconds),
                    with_commas(stage.received_bytes), with_commas(stage.sent_bytes),
                    with_commas(stage.peak_memory)});
  }
  return rondo::detail::aligned(rows);
}

}  // namespace rondo::dag
