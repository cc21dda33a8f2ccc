#include <rondo/runtime/runtime.hpp>

#include <limits>

#include "collectives/trial.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace averaging {

/// Mostly at the ends of the type, where a sum wraps around soonest.
template <class T>
T term(int member, std::size_t i) {
  using Limits = std::numeric_limits<T>;
  const std::uint64_t bits = (i * 1000 + member + 1) * 0x9e37'79b9'7f4a'7c15U;
  if (i % 3 == 0) return static_cast<T>(Limits::max() - static_cast<T>(bits >> 62U));
  if (i % 3 == 1) return static_cast<T>(Limits::min() + static_cast<T>(bits >> 62U));
  return static_cast<T>(bits ^ bits >> 31U);
}

template <class T>
std::vector<T> terms_of(int member, std::size_t count) {
  std::vector<T> terms(count);
  for (std::size_t i = 0; i < count; ++i) terms[i] = term<T>(member, i);
  return terms;
}

template <class T>
std::vector<T> means(int members, std::size_t first, std::size_t count) {
  std::vector<T> all;
  for (std::size_t i = first; i < first + count; ++i) {
    __int128_t total = 0;
    for (int member = 0; member < members; ++member) total += term<T>(member, i);
    all.push_back(static_cast<T>(total / members));
  }
  return all;
}

template <class T>
Task<> check_averages(Communicator world, Method method) {
  constexpr std::size_t kPart = 37;
  const Communicator group = world.with_algorithm(method.algorithm);
  const int rank = group.rank();
  const int size = group.size();
  const std::vector<T> input = terms_of<T>(rank, kPart * size);
  std::vector<T> output(input.size());
  std::vector<T> expected = means<T>(size, 0, input.size());
  if (method.operation == Operation::allreduce) {
    std::vector<T> second = terms_of<T>(size + rank, input.size());
    const std::array<std::span<T>, 2> both{output = input, second};
    co_await group.allreduce_buffers(both, average);
    CHECK(second == means<T>(2 * size, 0, input.size()));
    co_await group.allreduce(input, output, average);
  } else if (method.operation == Operation::reduce) {
    co_await group.reduce(input, output, size - 1, average);
    if (rank != size - 1) co_return;
  } else if (method.operation == Operation::reduce_scatter) {
    output.resize(kPart);
    co_await group.reduce_scatter(input, output, average);
    expected = means<T>(size, rank * kPart, kPart);
  } else {
    co_await group.scan(input, output, average);
    expected = means<T>(rank + 1, 0, input.size());
  }
  CAPTURE(to_string(detail::data_type_of<T>()), size, name_of(method.operation),
          to_string(method.algorithm));
  CHECK(output == expected);
}

TEST_CASE("an integer average is the true one, for every type, algorithm and number of ranks") {
  const auto nodes = GENERATE(std::vector{0}, std::vector{0, 0}, std::vector{0, 0, 0},
                              std::vector{0, 1, 0, 1, 2, 0, 0});
  simulate({.ranks = static_cast<int>(nodes.size()), .nodes = nodes}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await world_with_chunks(rank, 256);
    for (const Method method : all_methods()) {
      if (!reduces(method.operation) || method.operation == Operation::exclusive_scan ||
          !Trial{method}.suits(world)) {
        continue;
      }
      co_await check_averages<std::int8_t>(world, method);
      co_await check_averages<std::uint8_t>(world, method);
      co_await check_averages<std::int16_t>(world, method);
      co_await check_averages<std::uint16_t>(world, method);
      co_await check_averages<std::int32_t>(world, method);
      co_await check_averages<std::uint32_t>(world, method);
      co_await check_averages<std::int64_t>(world, method);
      co_await check_averages<std::uint64_t>(world, method);
    }
  });
}

TEST_CASE("that holds for more ranks than a byte can count") {
  simulate({.ranks = 300}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::uint8_t value = rank.id() % 2 == 0 ? 200 : 250;
    co_await world.allreduce(one(value), average);
    CHECK(value == 225);
  });
}

}  // namespace averaging
}  // namespace rondo::test
