#include "collectives/trial.hpp"

#include <rondo/runtime/result.hpp>

#include <fmt/core.h>

#include <numeric>

namespace rondo::test {
namespace {

using Numbers = std::vector<double>;
using Sizes = std::vector<std::size_t>;

constexpr double kUnset = 101;

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  std::uint64_t bits = (a + 0x9e37'79b9'7f4a'7c15U) * 0xbf58'476d'1ce4'e5b9U + b;
  bits = (bits ^ bits >> 29U) * 0x94d0'49bb'1331'11ebU;
  return bits ^ bits >> 32U;
}

bool is_floating(DataType type) { return type >= DataType::float32 && type != DataType::boolean; }

void put(DataType type, double number, std::byte* to) {
  const auto write = [to](auto value) { std::memcpy(to, &value, sizeof value); };
  if (type == DataType::float32) return write(static_cast<float>(number));
  if (type == DataType::float64) return write(number);
  if (type == DataType::float16) return write(Float16(static_cast<float>(number)));
  if (type == DataType::bfloat16) return write(BFloat16(static_cast<float>(number)));
  if (type == DataType::boolean) return write(number != 0);
  const auto whole = static_cast<std::uint64_t>(number);
  std::memcpy(to, &whole, size_of(type));
}

/// Elements between two margins, which show a write beyond either end.
class Memory {
 public:
  Memory(DataType type, const Numbers& numbers, bool shared) : type_(type), count_(numbers.size()) {
    const std::size_t bytes = (count_ + 2 * kMargin) * size_of(type);
    if (shared) shared_.resize(bytes);
    if (!shared) private_.resize(bytes);
    bytes_ = {shared ? shared_.data() : private_.data(), bytes};
    for (std::size_t i = 0; i < count_; ++i) put(type, numbers[i], at(i));
  }
  /// A member that is still reading it then gets a wrong result.
  ~Memory() { std::memset(bytes_.data(), 0x11, bytes_.size()); }

  AnySpan span() const { return {at(0), count_, type_}; }
  AnySpan span(std::size_t first, std::size_t count) const { return {at(first), count, type_}; }
  bool holds(const Numbers& numbers) const {
    const Memory expected(type_, numbers, false);
    return std::memcmp(expected.bytes_.data(), bytes_.data(), bytes_.size()) == 0;
  }

 private:
  static constexpr std::size_t kMargin = 3;
  std::byte* at(std::size_t i) const { return &bytes_[(kMargin + i) * size_of(type_)]; }

  DataType type_;
  std::size_t count_;
  std::vector<std::byte> private_;
  SharedVector<std::byte> shared_;
  std::span<std::byte> bytes_;
};

/// What one member passes and must get, worked out serially.
struct Answer {
  Answer(const Trial& trial, int rank, int size) : trial(trial), rank(rank), size(size) {
    using enum Operation;
    const Operation operation = trial.method.operation;
    for (int other = 0; other < size; ++other) {
      counts.push_back(count_between(operation == alltoall ? rank : 0, other));
      output_counts.push_back(count_between(other, rank));
    }
    const std::size_t total = start_of(counts, size);
    const std::size_t first = start_of(counts, rank);
    const bool is_root = rank == trial.root;
    const bool gives_all = operation == reduce_scatter || operation == alltoall;
    const bool gives_part = operation == allgather || operation == gather;
    add(input, rank, 0, gives_all ? total : gives_part ? counts[rank] : trial.count);
    switch (operation) {
      case allreduce: add_reduction(size, 0, trial.count); break;
      case reduce: add_reduction(is_root ? size : 0, 0, trial.count); break;
      case scan: add_reduction(rank + 1, 0, trial.count); break;
      case exclusive_scan: add_reduction(rank, 0, trial.count); break;
      case reduce_scatter:
        add_reduction(size, first, counts[rank]);
        output_at = first;
        break;
      case broadcast: add(output, trial.root, 0, trial.count); break;
      case gather:
      case allgather:
        if (operation == gather && !is_root) break;
        for (int other = 0; other < size; ++other) add(output, other, 0, counts[other]);
        input_at = first;
        break;
      case scatter:
        input.clear();
        add(input, rank, 0, is_root ? total : 0);
        add(output, trial.root, first, counts[rank]);
        output_at = is_root ? first : 0;
        break;
      case alltoall:
        for (int other = 0; other < size; ++other) {
          std::size_t start = 0;
          for (int before = 0; before < rank; ++before) start += count_between(other, before);
          add(output, other, start, output_counts[other]);
        }
        break;
      default: break;
    }
  }

  static std::size_t start_of(const Sizes& sizes, int part) {
    return std::accumulate(sizes.begin(), sizes.begin() + part, std::size_t{0});
  }
  std::size_t count_between(int from, int to) const {
    const std::uint64_t bits = mix(mix(trial.seed, from), to);
    if (!trial.uneven) return trial.count;
    return bits % 4 == 0 ? 0 : bits / 4 % (trial.count + 1);
  }

  /// No sum is above 120, and no product above 64.
  std::uint64_t value(int member, std::size_t i) const {
    const std::uint64_t bits = mix(trial.seed + member, i);
    if (trial.type == DataType::boolean) return bits % 2;
    if (!detail::reduces(trial.method.operation)) return bits % 100;
    if (trial.how == product) return (member + i) % size < 6 ? 1 + bits % 2 : 1;
    return bits % (120 / size + 1);
  }
  void add(Numbers& numbers, int member, std::size_t first, std::size_t count) const {
    for (std::size_t i = first; i < first + count; ++i) {
      numbers.push_back(static_cast<double>(value(member, i)));
    }
  }
  void add_reduction(int terms, std::size_t first, std::size_t count) {
    for (std::size_t i = first; terms > 0 && i < first + count; ++i) {
      std::uint64_t total = value(0, i);
      for (int member = 1; member < terms; ++member) total = combine(total, value(member, i));
      output.push_back(static_cast<double>(total) / (trial.how == average ? terms : 1));
    }
  }
  std::uint64_t combine(std::uint64_t a, std::uint64_t b) const {
    switch (trial.how) {
      case product: return a * b;
      case min: return std::min(a, b);
      case max: return std::max(a, b);
      case bit_and: return a & b;
      case bit_or: return a | b;
      case bit_xor: return a ^ b;
      default: return a + b;
    }
  }

  const Trial& trial;
  int rank;
  int size;
  Sizes counts;
  Sizes output_counts;
  Numbers input;
  Numbers output;  ///< Empty where the call must leave it alone.
  // Where each lies when they share a buffer.
  std::size_t input_at = 0;
  std::size_t output_at = 0;
};

Task<> call(const Communicator& group, const Answer& answer, AnySpan in, AnySpan out) {
  const Trial& trial = answer.trial;
  const Counts counts = answer.counts;
  const int root = trial.root;
  switch (trial.method.operation) {
    case Operation::allreduce: return group.allreduce(in, out, trial.how);
    case Operation::reduce: return group.reduce(in, out, root, trial.how);
    case Operation::scan: return group.scan(in, out, trial.how);
    case Operation::exclusive_scan: return group.exclusive_scan(in, out, trial.how);
    case Operation::broadcast: return group.broadcast(out, root);
    case Operation::reduce_scatter:
      if (trial.uneven) return group.reduce_scatter(in, out, counts, trial.how);
      return group.reduce_scatter(in, out, trial.how);
    case Operation::allgather:
      return trial.uneven ? group.allgather(in, out, counts) : group.allgather(in, out);
    case Operation::gather:
      return trial.uneven ? group.gather(in, out, counts, root) : group.gather(in, out, root);
    case Operation::scatter:
      return trial.uneven ? group.scatter(in, out, counts, root) : group.scatter(in, out, root);
    case Operation::alltoall:
      if (trial.uneven) return group.alltoall(in, out, counts, answer.output_counts);
      return group.alltoall(in, out);
    default: return group.barrier();
  }
}

Numbers overlay(Numbers under, const Numbers& over, std::size_t at) {
  std::ranges::copy(over, under.begin() + static_cast<std::ptrdiff_t>(at));
  return under;
}

}  // namespace

std::vector<Method> all_methods() {
  using enum Operation;
  using enum Algorithm;
  const std::vector<std::pair<Operation, std::vector<Algorithm>>> table{
      {barrier, {direct, hierarchical, dissemination}},
      {allreduce, {direct, hierarchical, ring, halving_doubling, recursive_doubling}},
      {reduce, {direct, ring, tree}},
      {reduce_scatter, {direct, ring, recursive_doubling}},
      {scan, {recursive_doubling}},
      {exclusive_scan, {recursive_doubling}},
      {broadcast, {direct, hierarchical, ring, tree}},
      {allgather, {direct, hierarchical, ring, dissemination}},
      {gather, {pairwise}},
      {scatter, {pairwise}},
      {alltoall, {direct, pairwise}}};
  std::vector<Method> methods;
  for (const auto& [operation, algorithms] : table) {
    for (const Algorithm algorithm : algorithms) methods.push_back({operation, algorithm});
    if (algorithms.size() > 1) methods.push_back({operation, automatic});
  }
  return methods;
}

Trial Trial::random(Method method, int ranks, std::uint64_t seed, std::size_t most) {
  seed = mix(mix(seed, static_cast<int>(method.operation)), static_cast<int>(method.algorithm));
  std::uint64_t draws = 0;
  const auto below = [&](std::uint64_t limit) { return mix(seed, ++draws) % limit; };
  Trial trial{method, seed, static_cast<DataType>(1 + below(13))};
  trial.how = static_cast<Reduction>(below(is_floating(trial.type) ? 5 : 8));
  if (trial.type == DataType::boolean && trial.how == average) trial.how = sum;
  trial.root = static_cast<int>(below(ranks));
  const bool has_parts =
      method.operation == Operation::reduce_scatter || method.operation >= Operation::allgather;
  trial.uneven = has_parts && below(2) == 0;
  if (method.operation == Operation::alltoall && method.algorithm == Algorithm::direct) {
    trial.uneven = false;
  }
  trial.in_place = below(2) == 0 && !(trial.uneven && method.operation == Operation::alltoall);
  trial.shared = std::array{std::uint64_t{0}, ~std::uint64_t{0}, seed}[below(3)];
  trial.count = below(3) == 0 ? below(9) : below(most + 1);
  return trial;
}

std::string Trial::describe() const {
  return fmt::format("{}({}) by {} of {}{} {}, root {}{}, shared {:x}",
                     detail::name_of(method.operation), to_string(how), to_string(method.algorithm),
                     uneven ? "up to " : "", count, to_string(type), root,
                     in_place ? ", in place" : "", shared);
}

bool Trial::suits(const Communicator& group) const {
  const Topology& topology = group.topology();
  return method.algorithm != Algorithm::direct ||
         (topology.nodes.size() == 1 && group.size() <= detail::SharedSlots::kMostMembers &&
          (topology.within_node == "shm" || topology.within_node == "sim"));
}

Task<> Trial::run(Communicator group) const {
  const Answer answer(*this, group.rank(), group.size());
  const bool is_shared = (shared >> (group.rank() % 64) & 1U) != 0;
  const bool is_one = in_place || method.operation == Operation::broadcast;
  const bool keeps_output = method.operation == Operation::exclusive_scan && group.rank() == 0;
  const std::size_t output_count = keeps_output ? count : answer.output.size();
  const Numbers unset(std::max(output_count, is_one ? answer.input.size() : 0), kUnset);
  const Numbers before = is_one ? overlay(unset, answer.input, answer.input_at) : unset;
  const Memory input(type, answer.input, is_shared);
  const Memory output(type, before, is_shared);
  const std::size_t output_at = is_one ? answer.output_at : 0;

  group = group.with_algorithm(method.algorithm);
  Task<> made =
      call(group, answer, is_one ? output.span(answer.input_at, answer.input.size()) : input.span(),
           output.span(output_at, output_count));
  Result<> result = co_await attempt(std::move(made));
  const auto require = [&](bool holds, const char* fault) {
    if (holds) return;
    throw std::logic_error(
        fmt::format("{} on rank {} of {}: {}", fault, group.rank(), group.size(), describe()));
  };
  require(input.holds(answer.input), "the input has changed");
  result.value();
  require(output.holds(overlay(before, answer.output, output_at)), "a wrong result");
  require(method.algorithm == Algorithm::automatic || group.size() == 1 ||
              group.last_algorithm() == method.algorithm,
          "another algorithm");
}

Task<Communicator> world_with_chunks(Rank& rank, std::size_t bytes) {
  const Communicator world = co_await Communicator::world(rank);
  detail::CollectiveActor::of(world).set_chunk_bytes(bytes);
  co_return world;
}

}  // namespace rondo::test
