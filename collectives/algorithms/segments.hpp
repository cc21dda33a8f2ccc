#pragma once
#include <rondo/collectives/group/checked_call.hpp>

#include <memory>

// The scratch memory of reductions that travel in chunks. Partial results of a half type are kept
// and sent as float32, so that the result is rounded only once. Those of an integer average are
// kept in a wider integer, so that they do not wrap around.

namespace rondo::detail {

bool needs_widening(const CheckedCall& work);
/// No elements, of the type that partial results have.
Buffer partial_element(const CheckedCall& work);
Reducer partial_reducer(const CheckedCall& work);

/// Bytes that are allocated when they are first needed, and never cleared.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes) noexcept : size_(bytes) {}
  std::byte* data();

 private:
  std::size_t size_;
  std::unique_ptr<std::byte[]> bytes_;  // NOLINT(modernize-avoid-c-arrays)
};

/// Deals a reduction out in segments, each of which an algorithm reduces in place, with `reducer`.
/// A segment lies in the output if it can.
class Segments {
 public:
  /// `at_once` of them may be between `load` and `store`.
  Segments(const CheckedCall& work, int rank, std::size_t most_bytes, int at_once = 1);

  std::size_t count() const noexcept { return (work_.input.count + length_ - 1) / length_; }
  Buffer operator[](std::size_t index);
  /// Fills it with this rank's input.
  Buffer load(std::size_t index);
  /// Divides it, and keeps as much of it as this rank's output has a place for.
  void store(std::size_t index, int divisor);

  Reducer reducer;

 private:
  const CheckedCall& work_;
  Buffer element_;          // Only its type counts.
  std::size_t first_kept_;  // The input's element that is the output's first.
  std::size_t length_;
  int at_once_;
  bool in_output_;
  Scratch scratch_;
};

/// Adds this rank's share to partial results that pass through it, around a ring of `ranks`.
class Relay {
 public:
  Relay(const CheckedCall& work, int ranks, std::size_t chunk_bytes);

  /// The most elements that a chunk may have.
  std::size_t length() const noexcept { return length_; }
  /// The size of the reduction of `own` over that many ranks, as it travels.
  std::size_t bytes(const Buffer& own, int terms) const noexcept {
    return terms == 1 ? own.size() : own.count * element_.element_bytes;
  }
  /// Takes the reduction over `terms` ranks, and gives that over one more. The last one goes to
  /// `result`, and any other is good until the next call.
  Bytes add(Bytes partial, int terms, const Buffer& own, const Buffer& result);

 private:
  const CheckedCall& work_;
  int ranks_;
  Reducer reducer_;
  Buffer element_;
  std::size_t length_;
  Scratch total_;
  Scratch widened_;
};

}  // namespace rondo::detail
