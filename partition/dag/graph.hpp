#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace rondo::dag {

using Bytes = std::uint64_t;

/// Where a tensor comes from.
enum class TensorKind : std::uint8_t {
  input,         ///< The caller gives it to each part that reads it.
  constant,      ///< Each part that reads it holds a copy.
  intermediate,  ///< One operation makes it.
  output,        ///< One operation makes it, and the caller gets it. Others may read it too.
};

/// A value that operations pass on. Only its size matters.
struct Tensor {
  std::string name;
  Bytes bytes = 0;
  TensorKind kind = TensorKind::intermediate;
};

/// A step of the network, which is never divided.
struct Operation {
  std::string name;
  std::string type;          ///< Such as "Conv". Only for people to read.
  std::vector<int> inputs;   ///< Indices into `Graph::tensors`.
  std::vector<int> outputs;  ///< The same.
  std::uint64_t work = 1;    ///< Its share of the load, in any unit.
  Bytes scratch = 0;         ///< What it holds only while it runs. Counts as live.
  Bytes overhead = 0;        ///< What an engine holds for it all the time.
  std::string advice{};      ///< An option that would divide it, for when it does not fit.
};

/// A dataflow graph without cycles. Operations may be listed in any order. Within a part they run
/// in the graph's *running order*: always the first in the list whose inputs have been made.
struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Operation> operations;
  /// Whether a device must also hold the peak of the tensors that stay inside its part.
  bool count_live = false;
  /// What an engine holds on every device that is used.
  Bytes reserve = 0;
};

}  // namespace rondo::dag
