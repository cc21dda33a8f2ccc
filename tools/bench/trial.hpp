#pragma once
#include <rondo/tools/bench/collectives.hpp>

#include <fmt/core.h>

#include <chrono>

namespace rondo::tools {

struct Method {
  DataType type = DataType::float32;
  Algorithm algorithm = Algorithm::automatic;
  bool shared_buffers = false;
  int batches = 9;
  int batch_milliseconds = 50;
};

struct Timing {
  std::size_t bytes = 0;
  double seconds = 0;
  Algorithm algorithm = Algorithm::automatic;
  std::int64_t calls = 0;  ///< All that were made, timed or not.
};

/// One rank's share in timing one collective at one size.
class Trial {
 public:
  /// The size is rounded up, if need be, to give each rank an equal part.
  Trial(const Communicator& world, const Collective& collective, const Method& method,
        std::size_t bytes)
      : world_(world),
        timed_(world.with_algorithm(method.algorithm)),
        collective_(collective),
        method_(method) {
    const std::size_t parts = collective.has_parts() ? world.size() : 1;
    part_bytes_ = (count_of(bytes) + parts - 1) / parts * size_of(method.type);
    timing_.bytes = part_bytes_ * parts;
    input_ = allocate(collective.input);
    output_ = allocate(collective.output);
  }

  /// Gives the median batch's time for a call, and throws if a result before or after is wrong.
  Task<Timing> run() {
    co_await check(0);
    std::ranges::fill(input_, std::byte{});  // Anything else overflows as it is summed in place.

    // Each batch sizes the next. A few cold calls say little, so the warm-up lasts a while.
    const double batch_seconds = method_.batch_milliseconds / 1e3;
    std::int64_t calls = 2;
    double latest = co_await time_batch(calls);
    while (latest * static_cast<double>(calls) < batch_seconds / 10) {
      calls *= 4;
      latest = co_await time_batch(calls);
    }
    std::vector<double> batches(method_.batches);
    for (double& batch : batches) {
      calls = std::max<std::int64_t>(2, static_cast<std::int64_t>(batch_seconds / latest));
      latest = batch = co_await time_batch(calls);
    }
    co_await check(world_.size() - 1);
    std::ranges::sort(batches);
    timing_.seconds = (batches[(batches.size() - 1) / 2] + batches[batches.size() / 2]) / 2;
    co_return timing_;
  }

 private:
  std::size_t count_of(std::size_t bytes) const { return bytes / size_of(method_.type); }
  AnySpan typed(std::span<std::byte> bytes) const {
    return {bytes.data(), count_of(bytes.size()), method_.type};
  }

  std::span<std::byte> allocate(Extent extent) {
    if (extent == Extent::none) return {};
    const std::size_t bytes = extent == Extent::one_part ? part_bytes_ : timing_.bytes;
    if (method_.shared_buffers) return shared_.emplace_back(bytes);
    return private_.emplace_back(bytes);
  }

  /// The slowest rank's mean time for a call. The root moves on with each, as a fixed one would
  /// run ahead of the others and hide the latency.
  Task<double> time_batch(std::int64_t calls) {
    const AnySpan input = typed(input_);
    const AnySpan output = typed(output_);
    const int last_rank = world_.size() - 1;
    co_await world_.barrier();
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t call = 0; call < calls; ++call) {
      co_await collective_.call(timed_, input, output, root_);
      root_ = root_ == last_rank ? 0 : root_ + 1;
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    timing_.calls += calls;
    double seconds = elapsed.count() / static_cast<double>(calls);
    co_await world_.allreduce(std::span(&seconds, 1), rondo::max);
    co_return seconds;
  }

  Task<> check(int root) {
    const Pattern pattern{method_.type, world_.size(), collective_.sums};
    pattern.write(input_, Place::only(world_.rank()));
    std::ranges::fill(output_, std::byte{});
    co_await collective_.call(timed_, typed(input_), typed(output_), root);
    timing_.algorithm = timed_.last_algorithm();
    ++timing_.calls;

    const std::span result = collective_.output == Extent::none ? input_ : output_;
    const std::size_t part_count = count_of(part_bytes_);
    Place place{world_.rank(), world_.size(), root, 0, world_.rank() * part_count};
    for (; place.part * part_bytes_ < result.size(); ++place.part) {
      const auto part = result.subspan(place.part * part_bytes_, part_bytes_);
      if (const auto wrong = pattern.first_wrong(part, collective_.result(place))) {
        throw Error(Code::failed,
                    fmt::format("{} of {} bytes by the {} algorithm got element {} wrong",
                                collective_.name, timing_.bytes, to_string(timing_.algorithm),
                                place.part * part_count + *wrong));
      }
    }
  }

  Communicator world_;
  Communicator timed_;
  const Collective& collective_;
  Method method_;
  Timing timing_;
  std::size_t part_bytes_ = 0;
  int root_ = 0;
  std::vector<std::vector<std::byte>> private_;
  std::vector<SharedVector<std::byte>> shared_;
  std::span<std::byte> input_;
  std::span<std::byte> output_;
};

}  // namespace rondo::tools
