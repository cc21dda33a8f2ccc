#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/partition/graph/formats/text/classes.hpp>
#include <rondo/partition/graph/ids/names.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rondo::graph::detail {
namespace {

constexpr std::int64_t kNoClass = -1;
constexpr std::size_t kMostClasses = 65'536;
constexpr const char* kTooManyClasses =
    "there are over 65,536 classes; give labels as numbers, or see --label-columns";

/// Without spaces, non-breaking ones too, and with ASCII letters in lower case.
std::string look_of(std::string_view name) {
  std::string look;
  for (const char c : name) {
    if (c != ' ') look += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    if (look.ends_with("\u00a0")) look.resize(look.size() - 2);
  }
  return look;
}

}  // namespace

std::int64_t Classes::number_of(std::string_view name) {
  if (name.empty()) return kNoClass;
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  if (!to_utf32(name)) throw BadRow("the class " + excerpt(name) + " is not UTF-8 text");
  if (numbers_.size() == kMostClasses) throw BadRow(kTooManyClasses);
  return numbers_.emplace(name, std::ssize(numbers_)).first->second;
}

Task<> Classes::sort(Context& context, FileTable& table, const std::string& what) const {
  std::vector<std::string> mine(numbers_.size());
  for (const auto& [name, number] : numbers_) mine[number] = name;
  const std::vector<std::vector<std::string>> all = co_await context.gather(mine);
  std::set<std::string> names;
  for (const auto& theirs : all) names.insert(theirs.begin(), theirs.end());
  if (names.size() > kMostClasses) context.refuse(what + ": " + kTooManyClasses);
  std::map<std::string, std::string_view> looks;
  for (const std::string& name : names) {
    const auto [earlier, is_new] = looks.emplace(look_of(name), name);
    if (is_new) continue;
    context.refuse(fmt::format("{}: {} and {} may be one class; spell them alike, or as numbers",
                               what, excerpt(earlier->second), excerpt(name)));
  }
  table.classes.assign(names.begin(), names.end());

  std::vector<std::int64_t> places(mine.size());
  std::ranges::transform(mine, places.begin(), [&](const std::string& name) {
    return std::ranges::lower_bound(table.classes, name) - table.classes.begin();
  });
  table.values = transformed(table.values, [places](std::int64_t number) {
    return number == kNoClass ? kNoClass : places[number];
  });
}

}  // namespace rondo::graph::detail
