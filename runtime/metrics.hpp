#pragma once
#include <map>
#include <string>
#include <vector>

namespace rondo {

/// One number about a rank. It is a counter if its name ends in "_total", and otherwise a gauge.
struct Metric {
  std::string name;
  std::map<std::string, std::string> labels;
  double value = 0;
};

/// Prometheus's text format. The metrics may be those of several ranks, with some of your own
/// among them. Throws `Code::invalid_argument` for a name that the format does not allow.
std::string to_prometheus(std::vector<Metric> metrics);

}  // namespace rondo
