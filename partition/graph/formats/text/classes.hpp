#pragma once
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

#include <map>

namespace rondo::graph::detail {

/// Turns labels that are words into numbers. Each rank numbers the words as it meets them, and the
/// ranks then agree on their sorted order.
class Classes {
 public:
  /// This rank's number for `name`, or -1 if that is empty. Throws `BadRow`.
  std::int64_t number_of(std::string_view name);
  /// Gives `table`, whose values are such numbers, the final ones and their names. All ranks call
  /// it, and messages call the table `what`.
  Task<> sort(Context& context, FileTable& table, const std::string& what) const;

 private:
  std::map<std::string, std::int64_t, std::less<>> numbers_;
};

}  // namespace rondo::graph::detail
