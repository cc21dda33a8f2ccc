#pragma once
#include <rondo/runtime/actor.hpp>

#include <map>
#include <set>

namespace rondo::test {

/// A message with a field of every kind.
struct Specimen {
  std::vector<std::uint32_t> numbers;
  std::variant<Unit, std::string, Error> choice;
  std::map<std::string, std::vector<double>> table;
  std::set<std::pair<bool, Duration>> keys;
  std::optional<std::array<std::string, 2>> texts;
  std::unique_ptr<Specimen> next;
  std::vector<Specimen> children;
};

}  // namespace rondo::test
