#pragma once
#include <filesystem>
#include <string>

namespace rondo::test {

/// A fresh folder that is removed, with all it holds, at the end of its scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }
  /// Writes the file NAME, with any folders above it, and returns its path.
  std::string write(const std::string& name, const std::string& content) const;

 private:
  std::filesystem::path path_;
};

/// The whole of a file. Throws if it cannot be opened.
std::string read_file(const std::filesystem::path& path);

}  // namespace rondo::test
