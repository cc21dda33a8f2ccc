#pragma once
#include <rondo/partition/graph/names/names.hpp>
#include <rondo/partition/graph/text/spelling.hpp>

namespace rondo::graph::detail {

/// Thrown for a name that is sound, but does not fit the kind being read.
struct OtherKind : BadRow {
  OtherKind(NameKind needed, int key, const std::string& why)
      : BadRow(why), kind(needed), column(key) {}
  NameKind kind;
  /// Which of the table's keys it is.
  int column;
};

/// Checks the names in one column of a file, and spools them. Calls may block.
class KeyWriter {
 public:
  KeyWriter(Naming naming, int column, const SpoolPtr& spool);

  bool takes_text() const noexcept { return naming_.kind == NameKind::text; }
  /// Whether an integer needs no further look, and adds one of those.
  bool is_plain(std::uint64_t name) const noexcept { return name - naming_.first < limit_; }
  void add_plain(std::uint64_t name) {
    open_[open_rows_] = name - naming_.first;
    if (++open_rows_ == open_.size()) put_integers();
  }
  /// Adds any name, and gives the integer that it was taken for. Throws `BadRow` or `OtherKind`.
  std::optional<Integer> add(std::string_view name);

  Keys finish();

 private:
  void add_text(std::string_view name);
  void check_range(std::string_view name, const std::optional<Integer>& number) const;
  void put_integers();
  void put_texts();

  Naming naming_;
  int column_;
  std::uint64_t limit_;
  std::shared_ptr<SpooledColumn> integers_;
  std::vector<std::uint64_t> open_;
  std::size_t open_rows_ = 0;
  Buffer packed_;
  Keys keys_;
};

}  // namespace rondo::graph::detail
