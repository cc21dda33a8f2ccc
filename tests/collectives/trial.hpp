#pragma once
#include <rondo/collectives/actor/collective_actor.hpp>

#include <string>
#include <vector>

namespace rondo::test {

using detail::Operation;

struct Method {
  Operation operation;
  Algorithm algorithm;
};
/// Every operation with each of its algorithms, and with the automatic choice.
std::vector<Method> all_methods();

/// One collective call with made-up arguments, the same on every member. Its values are small whole
/// numbers, so a serial loop gives the exact answer in any type.
struct Trial {
  /// Parts have up to `most` elements.
  static Trial random(Method method, int ranks, std::uint64_t seed, std::size_t most);
  std::string describe() const;
  /// False for a direct algorithm where there is no board.
  bool suits(const Communicator& group) const;

  /// Makes the call, and throws `std::logic_error` if it gives a wrong result, or however it ends,
  /// touches what it must not.
  Task<> run(Communicator group) const;

  Method method;
  std::uint64_t seed = 0;
  DataType type = DataType::int32;
  Reduction how = sum;
  int root = 0;
  bool in_place = false;
  bool uneven = false;
  std::uint64_t shared = 0;  ///< A bit for each rank whose buffers are from the SharedAllocator.
  std::size_t count = 0;     ///< Of a part, or the most if they are uneven.
};

/// With small chunks, small buffers take the paths of large ones.
Task<Communicator> world_with_chunks(Rank& rank, std::size_t bytes);

}  // namespace rondo::test
