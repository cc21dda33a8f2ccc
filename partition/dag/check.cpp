// Works each figure out again from its definition. It shares no code with the search, on purpose.
#include <rondo/partition/dag/split.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rondo::dag {
namespace {

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(Code::invalid_plan,
              "the plan is wrong: " + fmt::format(text, std::forward<Args>(args)...));
}

void check_each_placed_once(const Graph& graph, const Plan& plan) {
  std::vector<int> times(graph.operations.size());
  for (std::size_t k = 0; k < plan.parts.size(); ++k) {
    if (plan.parts[k].operations.empty()) reject("part {} is empty", k);
    for (const int index : plan.parts[k].operations) {
      if (index < 0 || index >= std::ssize(times)) reject("there is no operation {}", index);
      ++times[index];
    }
  }
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i] != 1) reject("{} is placed {} times", graph.operations[i].name, times[i]);
  }
}

void check_devices(const Plan& plan) {
  const std::vector<Bytes>& memory = plan.options.memory;
  const int count = memory.size() > 1 ? static_cast<int>(memory.size()) : plan.options.devices;
  std::set<int> taken;
  for (std::size_t k = 0; k < plan.parts.size(); ++k) {
    const Part& part = plan.parts[k];
    if (part.device < 0 || (count > 0 && part.device >= count)) {
      reject("there is no device {}", part.device);
    }
    if (!taken.insert(part.device).second) reject("device {} has two parts", part.device);
    if (memory.empty()) continue;
    const Bytes limit = memory[memory.size() > 1 ? part.device : 0];
    if (part.memory.total() > limit) {
      reject("part {} needs {} bytes, but its device has {}", k, part.memory.total(), limit);
    }
  }
}

/// What became of one tensor when the parts were played through in order.
struct History {
  int maker = -1;
  int last_reading_part = -1;
  int made_at = 0;
  int last_used_at = 0;
};

}  // namespace

void check(const Graph& graph, const Plan& plan) {
  check_each_placed_once(graph, plan);

  std::vector<History> histories(graph.tensors.size());
  std::vector<Footprint> memory(plan.parts.size());
  Bytes moved = 0;
  int time = 0;
  for (int k = 0; k < std::ssize(plan.parts); ++k) {
    std::uint64_t work = 0;
    for (const int index : plan.parts[k].operations) {
      const Operation& operation = graph.operations[index];
      work += operation.work;
      for (const int input : operation.inputs) {
        const Tensor& tensor = graph.tensors.at(input);
        History& history = histories[input];
        const bool is_given =
            tensor.kind == TensorKind::input || tensor.kind == TensorKind::constant;
        if (!is_given && history.maker < 0) {
          reject("{} in part {} reads {} before it is made", operation.name, k, tensor.name);
        }
        if (history.maker != k && history.last_reading_part != k) {
          (tensor.kind == TensorKind::constant ? memory[k].constant : memory[k].input) +=
              tensor.bytes;
          if (!is_given) moved += tensor.bytes;
        }
        history.last_reading_part = k;
        history.last_used_at = time;
      }
      for (const int output : operation.outputs) histories.at(output) = {k, k, time, time};
      ++time;
    }
    if (work != plan.parts[k].work) reject("part {}'s work is {}", k, work);
  }

  std::vector<Bytes> born(time);
  std::vector<Bytes> freed(time);
  for (std::size_t t = 0; t < histories.size(); ++t) {
    const History& history = histories[t];
    const Tensor& tensor = graph.tensors[t];
    if (history.maker < 0) continue;
    if (tensor.kind == TensorKind::output || history.last_reading_part != history.maker) {
      memory[history.maker].output += tensor.bytes;
    } else {
      born[history.made_at] += tensor.bytes;
      freed[history.last_used_at] += tensor.bytes;
    }
  }

  time = 0;
  for (std::size_t k = 0; k < plan.parts.size(); ++k) {
    Footprint& own = memory[k];
    Bytes live = 0;
    own.overhead = graph.reserve;
    for (const int index : plan.parts[k].operations) {
      own.overhead += graph.operations[index].overhead;
      live += born[time];
      if (graph.count_live) own.live = std::max(own.live, live + graph.operations[index].scratch);
      live -= freed[time++];
    }
    if (own != plan.parts[k].memory) {
      reject("part {} has {} input, {} output, {} constant and {} live bytes, and {} of overhead",
             k, own.input, own.output, own.constant, own.live, own.overhead);
    }
  }
  check_devices(plan);
  if (moved != plan.communication) reject("it moves {} bytes, not {}", moved, plan.communication);
  if (plan.lower_bound > plan.cost()) reject("its lower bound is above its own cost");
}

}  // namespace rondo::dag
