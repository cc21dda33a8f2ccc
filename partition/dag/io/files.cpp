#include <rondo/partition/dag/error.hpp>
#include <rondo/partition/dag/io/files.hpp>
#include <rondo/partition/io/staged_folder.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

namespace rondo::dag::detail {
namespace fs = std::filesystem;

namespace {

[[noreturn]] void cannot_write(const fs::path& path, int error) {
  throw Error(Code::system, fmt::format("cannot write {}: {}", path.string(),
                                        std::system_category().message(error)));
}

void sync_to_disk(const fs::path& path) {
  const rondo::detail::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || ::fsync(file.get()) != 0) cannot_write(path, errno);
}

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
  io::StagedFolder staged(folder, [](const fs::path&) {
    return "it already exists; remove it or choose another name";
  });
  fill(staged.path());
  staged.publish();
} catch (const std::invalid_argument& taken) {
  throw Error(Code::invalid_argument, taken.what());
} catch (const std::system_error& failure) {
  throw Error(Code::system, failure.what());
}

}  // namespace rondo::dag::detail
