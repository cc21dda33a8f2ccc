#include "support/temporary_folder.hpp"

#include <rondo/runtime/error.hpp>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace rondo::test {

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "rondo-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) detail::throw_errno("make " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& content) const {
  const std::filesystem::path path = path_ / name;
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path, std::ios::binary) << content << std::flush)) {
    detail::throw_errno("write " + path.string());
  }
  return path;
}

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) detail::throw_errno("open " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

}  // namespace rondo::test
