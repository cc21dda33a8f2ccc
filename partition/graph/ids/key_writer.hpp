#pragma once
#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/partition/graph/ids/names.hpp>

namespace rondo::graph::detail {

/// Thrown for a row that may be sound when it is read in another way.
struct OtherKind : BadRow {
  explicit OtherKind(const Misfit& name) : BadRow(name.why), misfit(name) {}
  Misfit misfit;
};

/// Checks the names in one column of a file, and spools them. Calls may block.
class KeyWriter {
 public:
  /// For one of a table's keys, which have these namings.
  KeyWriter(const std::vector<Naming>& namings, int key, const SpoolPtr& spool);

  /// Whether an integer needs no further look, and adds one of those.
  bool is_plain(std::uint64_t name) const noexcept { return name - naming_.first < limit_; }
  void add_plain(std::uint64_t name) {
    open_[open_rows_] = name - naming_.first;
    if (++open_rows_ == kBlockRows) put_integers();
  }
  /// Adds any name, and gives it if it is a row number. `among_numbers` says that the names before
  /// it were those. Throws `BadRow` or `OtherKind`.
  std::uint64_t add(std::string_view name, bool among_numbers = true);

  Keys finish();

 private:
  void check_present(std::string_view name) const;
  void add_text(std::string_view name);
  void add_packed(std::string_view name);
  void check_range(std::string_view name, const std::optional<Integer>& number) const;
  void put_integers();
  void put_texts();

  Naming naming_;
  int key_;
  bool of_nodes_;
  bool packs_;
  std::uint64_t limit_;
  std::shared_ptr<SpooledColumn> integers_;
  std::vector<std::uint64_t> open_;
  std::size_t open_rows_ = 0;
  ByteVector packed_;
  Keys keys_;
};

}  // namespace rondo::graph::detail
