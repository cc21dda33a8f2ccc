#include <rondo/partition/graph/columns/file.hpp>
#include <rondo/partition/io/checksum.hpp>
#include <rondo/runtime/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

namespace rondo::graph::detail {

using rondo::detail::throw_errno;

File File::open_with(const std::filesystem::path& path, int flags, const char* verb) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) throw_errno(fmt::format("{} {}", verb, path.string()));
  return {descriptor, path.string()};
}

File File::open(const std::filesystem::path& path) {
  std::error_code failure;
  const auto status = std::filesystem::status(path, failure);
  const auto refuse = [&](const std::string& why) {
    throw Error(Code::bad_input, fmt::format("cannot read {}: {}", path.string(), why));
  };
  if (failure) refuse(failure.message());
  if (is_directory(status)) refuse("it is a folder; name the files in it");
  if (!is_regular_file(status)) {
    refuse("it is a pipe or a device, which ranks cannot share out; save it to a file");
  }
  return open_with(path, O_RDONLY, "read");
}

File File::create(const std::filesystem::path& path) {
  return open_with(path, O_WRONLY | O_CREAT | O_EXCL, "create");
}

File File::reopen(const std::filesystem::path& path) { return open_with(path, O_RDWR, "open"); }

File File::folder(const std::filesystem::path& path) { return open_with(path, O_PATH, "open"); }

File File::scratch(const std::filesystem::path& folder) {
  std::string path = folder / "rondo-spool-XXXXXX";
  const std::string name = "a scratch file in " + folder.string();
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw_errno("create " + name);
  ::unlink(path.c_str());
  return {descriptor, name};
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor(), &status) != 0) throw_errno("measure " + name_);
  return status.st_size;
}

std::string File::head(std::uint64_t most) const {
  std::string text(std::min(size(), most), '\0');
  read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

std::uint64_t File::checksum() const {
  return io::checksum(
      size(), [this](std::uint64_t offset, std::span<std::byte> block) { read(offset, block); });
}

std::shared_ptr<std::byte> File::map(bool writable) const {
  const std::size_t bytes = size();
  void* const pages =
      ::mmap(nullptr, bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor(), 0);
  if (pages == MAP_FAILED) throw_errno("map " + name_);
  return {static_cast<std::byte*>(pages), [bytes](std::byte* start) { ::munmap(start, bytes); }};
}

void File::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got =
        ::pread(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw_errno("read " + name_);
    if (got == 0) throw Error(Code::bad_input, name_ + " shrank while it was being read");
    offset += got;
    bytes = bytes.subspan(got);
  }
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t put =
        ::pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) throw_errno("write " + name_);
    offset += put;
    bytes = bytes.subspan(put);
  }
}

void File::reserve(std::uint64_t size) {
  while (::fallocate(descriptor(), 0, 0, static_cast<off_t>(size)) != 0) {
    // Such a file system reports a full disk at the write.
    if (errno == EOPNOTSUPP && ::ftruncate(descriptor(), static_cast<off_t>(size)) == 0) return;
    if (errno != EINTR) throw_errno(fmt::format("make room for {} bytes in {}", size, name_));
  }
}

void File::start_sync(std::uint64_t offset, std::uint64_t size) noexcept {
  // Only a hint: `sync` reports whatever goes wrong.
  ::sync_file_range(descriptor(), static_cast<off_t>(offset), static_cast<off_t>(size),
                    SYNC_FILE_RANGE_WRITE);
}

void File::sync() {
  if (::fsync(descriptor()) != 0) throw_errno("sync " + name_);
}

bool File::replaced() const {
  struct stat own{};
  struct stat named{};
  return ::fstat(descriptor(), &own) != 0 || ::stat(name_.c_str(), &named) != 0 ||
         own.st_dev != named.st_dev || own.st_ino != named.st_ino;
}

}  // namespace rondo::graph::detail
