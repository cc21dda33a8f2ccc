#include <rondo/partition/dag/error.hpp>
#include <rondo/partition/dag/io/files.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace rondo::dag::detail {
namespace fs = std::filesystem;

namespace {

[[noreturn]] void cannot_write(const fs::path& path, int error) {
  throw Error(Code::system, fmt::format("cannot write {}: {}", path.string(),
                                        std::system_category().message(error)));
}

void sync_to_disk(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor >= 0 && ::fsync(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) ::close(descriptor);
  if (error != 0) cannot_write(path, error);
}

fs::path vacant_folder(const fs::path& given) {
  const auto refuse = [&](const char* why) {
    throw Error(Code::invalid_argument, fmt::format("cannot write '{}': {}", given.string(), why));
  };
  if (given.empty()) refuse("the name is empty");
  fs::path target = fs::weakly_canonical(fs::absolute(given));
  if (!target.has_filename()) target = target.parent_path();
  if (const auto status = fs::symlink_status(target); exists(status)) {
    if (!is_directory(status) || !fs::is_empty(target)) {
      refuse("it already exists; remove it or choose another name");
    }
    if (fs::equivalent(target, ".")) refuse("it is the current folder; name a folder in it");
  }
  return target;
}

/// A hidden neighbour of `target`, which is removed with all that it still holds.
struct ScratchFolder {
  explicit ScratchFolder(const fs::path& target) {
    fs::create_directories(target.parent_path());
    std::string name = target.parent_path() / ".rondo-partial-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) cannot_write(target, errno);
    path = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  fs::path path;
};

}  // namespace

std::ifstream open_to_read(const fs::path& path) {
  std::error_code failure;
  std::ifstream file;
  if (fs::is_regular_file(path, failure)) {
    file.open(path, std::ios::binary);
    if (file) return file;
    failure.assign(errno, std::system_category());
  }
  throw Error(Code::bad_input, fmt::format("cannot read {}: {}", path.string(),
                                           failure ? failure.message() : "it is not a file"));
}

void finish_writing(std::ofstream& file, const fs::path& path) {
  if (file) file.close();
  if (!file) cannot_write(path, errno);
  sync_to_disk(path);
}

void write_text(const fs::path& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  finish_writing(file, path);
}

void write_folder(const fs::path& folder, const std::function<void(const fs::path&)>& fill) try {
  const fs::path target = vacant_folder(folder);
  const ScratchFolder scratch(target);
  const fs::path draft = scratch.path / target.filename();
  fs::create_directory(draft);
  fill(draft);
  sync_to_disk(draft);
  fs::rename(draft, target);  // This replaces an empty folder and nothing else.
  sync_to_disk(target.parent_path());
} catch (const fs::filesystem_error& failure) {
  cannot_write(folder, failure.code().value());
}

}  // namespace rondo::dag::detail
