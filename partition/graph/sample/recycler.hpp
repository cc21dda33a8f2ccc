#pragma once
#include <rondo/partition/graph/columns/format.hpp>

#include <array>
#include <mutex>

namespace rondo::graph::detail {

/// As `allocate`, for what is written in no order: if it is big, it asks for huge pages.
Array allocate_huge(const RowFormat& format, std::int64_t rows);

/// Gives the memory of a sample that has been dropped to a later one, as fresh pages cost more than
/// filling them. It keeps a few blocks of each size. Any thread may use it.
class ArrayRecycler : public std::enable_shared_from_this<ArrayRecycler> {
 public:
  /// An array whose bytes are unset. It may outlive the recycler.
  Array make(const RowFormat& format, std::int64_t rows);

 private:
  std::mutex mutex_;
  /// By the logarithm of their size.
  std::array<std::vector<Array>, 64> spares_;
};

}  // namespace rondo::graph::detail
