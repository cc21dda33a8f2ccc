#include <rondo/partition/dag/engine/files.hpp>
#include <rondo/partition/dag/error.hpp>
#include <rondo/partition/io/checksum.hpp>
#include <rondo/partition/io/json.hpp>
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

std::string checksum_of(const fs::path& path) {
  std::ifstream file = open_to_read(path);
  const std::uint64_t size = file.seekg(0, std::ios::end).tellg();
  file.seekg(0);
  const auto read = [&](std::uint64_t /*offset*/, std::span<std::byte> block) {
    if (file.read(reinterpret_cast<char*>(block.data()), std::ssize(block))) return;
    throw Error(Code::bad_input, fmt::format("cannot read {} to its end", path.string()));
  };
  return fmt::format("{:016x}", io::checksum(size, read));
}

nlohmann::json read_json_file(std::istream& file) try {
  const std::size_t size = file.seekg(0, std::ios::end).tellg();
  io::check_json_size(size);
  std::string text(size, '\0');
  file.seekg(0).read(text.data(), std::ssize(text));
  return io::parse_json(text);
} catch (const std::runtime_error& error) {
  throw Error(Code::bad_input, error.what());
}

void read_document(const fs::path& path, const char* format,
                   const std::function<void(const nlohmann::json&)>& read) {
  std::ifstream file = open_to_read(path);
  try {
    const nlohmann::json json = read_json_file(file);
    if (!json.is_object() || json.value("format", "") != format) {
      throw std::runtime_error(fmt::format("its format is not \"{}\"", format));
    }
    if (json.at("format_version") != 1) {
      throw std::runtime_error(
          fmt::format("it is of format version {}, and this rondo reads only up to 1",
                      json.at("format_version").dump()));
    }
    read(json);
  } catch (const std::exception& error) {
    std::string_view why = error.what();
    if (why.starts_with("[json.")) why.remove_prefix(why.find(' ') + 1);
    throw Error(Code::bad_input, fmt::format("{}: {}", path.string(), why));
  }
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

std::string object_to_anything(const fs::path& /*target*/) {
  return "it already exists; remove it or choose another name";
}

void write_folder(const fs::path& folder, const io::StagedFolder::Objection& objection,
                  const std::function<void(const fs::path&)>& fill) try {
  io::StagedFolder staged(folder, objection);
  fill(staged.path());
  staged.publish();
} catch (const std::invalid_argument& taken) {
  throw Error(Code::invalid_argument, taken.what());
} catch (const std::system_error& failure) {
  throw Error(Code::system, failure.what());
}

}  // namespace rondo::dag::detail
