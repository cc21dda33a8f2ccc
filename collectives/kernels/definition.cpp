#include <rondo/collectives/kernels/definition.hpp>

#include <fmt/core.h>

#include <map>
#include <mutex>

namespace rondo::detail {

struct Definitions {
  std::mutex mutex;
  std::map<std::uint32_t, std::string> names;
};

/// Inline and visible, so that libraries which each hold a copy of rondo share it.
inline Definitions& definitions() {
  static Definitions& all = *new Definitions;  // Never destroyed, as a static rank may end later.
  return all;
}

std::uint32_t register_definition(const std::type_info& type, const std::string& schema) {
  const auto definition =
      static_cast<std::uint32_t>(1 + stable_hash(schema) % ((1U << kDefinitionBits) - 1));
  const std::scoped_lock lock(definitions().mutex);
  definitions().names.emplace(definition, name_of(type));
  return definition;
}

std::string describe_definition(std::uint32_t definition) {
  const std::scoped_lock lock(definitions().mutex);
  const auto found = definitions().names.find(definition);
  return fmt::format("{} (defined as {:06x})",
                     found != definitions().names.end() ? found->second : "another type",
                     definition);
}

}  // namespace rondo::detail
