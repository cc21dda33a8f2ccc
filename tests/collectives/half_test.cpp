#include <rondo/runtime/runtime.hpp>

#include <cmath>
#include <random>

#include "collectives/trial.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace {

/// From the definition: a sign, `exponent_bits`, and the rest.
double worth(std::uint16_t bits, int exponent_bits) {
  const int fraction_bits = 15 - exponent_bits;
  const int exponent = bits >> fraction_bits;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const int bias = (1 << (exponent_bits - 1)) - 1;
  return std::ldexp(exponent == 0 ? fraction : fraction + (1 << fraction_bits),
                    std::max(exponent, 1) - bias - fraction_bits);
}

template <class Half>
void check_rounding(int exponent_bits, std::uint16_t infinity) {
  std::vector<float> floats;
  std::vector<std::uint16_t> expected;
  int wrong = 0;
  for (std::uint16_t bits = 0; bits < infinity; ++bits) {
    const double low = worth(bits, exponent_bits);
    wrong += std::bit_cast<Half>(bits) == low ? 0 : 1;
    const auto middle = static_cast<float>((low + worth(bits + 1, exponent_bits)) / 2);
    floats.insert(floats.end(),
                  {-middle, std::nextafter(middle, 0.0F), std::nextafter(middle, INFINITY)});
    for (const int nearest : {0x8000 + bits + bits % 2, +bits, bits + 1}) {
      expected.push_back(nearest);
    }
  }
  for (std::size_t i = 0; i < floats.size(); ++i) {
    wrong += Half(floats[i]).bits == expected[i] ? 0 : 1;
  }
  CHECK(wrong == 0);
  std::vector<std::uint16_t> narrowed(floats.size());
  detail::narrow(reinterpret_cast<const std::byte*>(floats.data()),
                 {reinterpret_cast<std::byte*>(narrowed.data()), narrowed.size(), 2,
                  detail::data_type_of<Half>()});
  CHECK((narrowed == expected));
  CHECK(std::isnan(static_cast<float>(Half(std::bit_cast<float>(0x7f80'0001U)))));
  CHECK(Half(INFINITY).bits == infinity);
}

TEST_CASE("every half is worth what its bits say, and floats round to the nearest, or the even") {
  check_rounding<Float16>(5, 0x7c00);
  check_rounding<BFloat16>(8, 0x7f80);
}

TEST_CASE("a float16 average does not overflow, whatever the algorithm") {
  for (const Method method : all_methods()) {
    if (method.operation != Operation::allreduce) continue;
    SimOptions options{.ranks = 5, .nodes = {0, 0, 1, 1, 2}};
    if (method.algorithm == Algorithm::direct) options.nodes.clear();
    simulate(options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await world_with_chunks(rank, 256);
      std::vector<Float16> values(333, Float16(60'000));
      co_await world.with_algorithm(method.algorithm).allreduce(values, average);
      CHECK(std::ranges::count(values, 60'000.0F) == 333);
    });
  }
}

/// The largest relative error of a sum of numbers between 0 and 1 over 512 ranks.
template <class Half>
double worst_error(Algorithm algorithm) {
  constexpr int kRanks = 512;
  SimOptions options{.ranks = kRanks, .jitter = false};
  std::vector<std::vector<Half>> buffers(kRanks);
  std::vector<double> exact(200);
  std::mt19937 random(1);
  for (int rank = 0; rank < kRanks; ++rank) {
    options.nodes.push_back(rank / 8);
    for (double& total : exact) {
      total += buffers[rank].emplace_back(static_cast<float>(random()) * 0x1p-32F);
    }
  }
  simulate(options, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await world.with_algorithm(algorithm).allreduce(buffers[rank.id()]);
  });
  double worst = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    worst = std::max(worst, std::abs(buffers.back()[i] - exact[i]) / exact[i]);
  }
  return worst;
}

TEST_CASE("a sum of halves over 512 ranks is as near to float64's as one rounding allows") {
  using enum Algorithm;
  const Algorithm algorithm = GENERATE(hierarchical, ring, halving_doubling, recursive_doubling);
  CAPTURE(to_string(algorithm));
  CHECK(worst_error<Float16>(algorithm) < 1.01 * 0x1p-11);
  CHECK(worst_error<BFloat16>(algorithm) < 1.01 * 0x1p-8);
}

}  // namespace
}  // namespace rondo::test
