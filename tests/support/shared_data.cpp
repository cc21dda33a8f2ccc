#include "support/shared_data.hpp"

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "support/skip.hpp"

namespace rondo::test {

std::optional<std::string> shared_file(const std::string& name) {
  const char* given = std::getenv("RONDO_SHARED");
  const std::filesystem::path folder = given != nullptr ? given : RONDO_DEFAULT_SHARED;
  if (given == nullptr && !std::filesystem::is_directory(folder)) {
    skip("there is no folder " + folder.string() + "; set RONDO_SHARED");
    return std::nullopt;
  }
  const std::filesystem::path path = folder / name;
  if (!std::filesystem::exists(path)) throw std::runtime_error(path.string() + " is missing");
  return path.string();
}

}  // namespace rondo::test
