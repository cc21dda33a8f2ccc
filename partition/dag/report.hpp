#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace rondo::dag {

/// What one stage of a pipeline has done.
struct StageReport {
  int rank = 0;
  std::int64_t batches = 0;
  double seconds = 0;                ///< In ONNX Runtime, for all batches.
  double fastest_seconds = 0;        ///< For one.
  std::uint64_t received_bytes = 0;  ///< From other stages.
  std::uint64_t sent_bytes = 0;      ///< To other stages.
  std::uint64_t peak_memory = 0;     ///< The most that its whole process has had resident.
  std::vector<std::string> operations{};
};

struct Report {
  /// What `rondo split --times` reads.
  std::string json() const;
  /// For people.
  std::string table() const;

  std::vector<StageReport> stages;  ///< One for each part.
};

}  // namespace rondo::dag
