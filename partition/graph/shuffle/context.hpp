#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/columns/format.hpp>
#include <rondo/partition/graph/options.hpp>
#include <rondo/partition/graph/shuffle/worker.hpp>
#include <rondo/runtime/runtime.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <string>
#include <vector>

namespace rondo::graph::detail {

/// The ranks of one partitioning, as one of them sees it. A rank whose worker has failed goes on
/// answering, and at the next `gather` every rank throws its error.
class Context {
 public:
  Context(Communicator world, const PartitionOptions& options)
      : progress(world.rank() == 0 ? options.log : nullptr, options.progress),
        world_(std::move(world)),
        options_(options) {}

  Communicator& world() noexcept { return world_; }
  int rank() const { return world_.rank(); }
  int size() const { return world_.size(); }
  const PartitionOptions& options() const noexcept { return options_; }
  /// The size of a chunk such that a few to and from every rank fit in a fixed amount of memory.
  std::size_t chunk_bytes() const;

  /// Gives every rank's value, or throws the failure of the lowest rank that has one.
  template <class T>
  Task<std::vector<T>> gather(const T& mine) {
    const std::vector<ByteVector> all = co_await gather_bytes(rondo::detail::to_bytes(mine));
    std::vector<T> values;
    for (const ByteVector& theirs : all) values.push_back(rondo::detail::from_bytes<T>(theirs));
    co_return values;
  }
  /// The rows of all ranks laid end to end, with a rank for a part. It throws as `gather` does, and
  /// so do the next three.
  Task<RangeBook> book_of(std::int64_t my_rows);
  /// Waits for all ranks.
  Task<> agree();
  /// Runs a job of the worker, and then waits for all ranks. So it has been done, or this throws.
  Task<> step(std::function<void()> job);
  /// Over all ranks. It does not look for failures.
  Task<std::int64_t> sum(std::int64_t mine);
  /// Throws `Code::mismatch`, quoting the first line that differs, unless all ranks say the same.
  Task<> expect_same(std::string topic, std::string lines);

  /// Throws an error that every rank is throwing at this point.
  [[noreturn]] void throw_together(const Error& failure);
  [[noreturn]] void refuse(const std::string& bad_input);
  /// Whether that has happened, so that the ranks are still in step.
  bool failed_together() const noexcept { return failed_together_; }

  Progress progress;
  Worker worker{progress};

 private:
  Task<std::vector<ByteVector>> gather_bytes(ByteVector mine);

  Communicator world_;
  PartitionOptions options_;
  bool failed_together_ = false;
};

}  // namespace rondo::graph::detail
