#include <rondo/partition/dag/io/source.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

namespace rondo::dag {
namespace fs = std::filesystem;

namespace detail {
namespace {

[[noreturn]] void cannot_write(const fs::path& path, int error) {
  throw Error(Fault::system, fmt::format("cannot write {}: {}", path.string(),
                                         std::system_category().message(error)));
}

void sync_to_disk(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor >= 0 && ::fsync(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) ::close(descriptor);
  if (error != 0) cannot_write(path, error);
}

void write_text(const fs::path& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  finish_writing(file, path);
}

fs::path vacant_folder(const fs::path& given) {
  const auto refuse = [&](const char* why) {
    throw Error(Fault::invalid_argument, fmt::format("cannot write '{}': {}", given.string(), why));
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
  throw Error(Fault::bad_input, fmt::format("cannot read {}: {}", path.string(),
                                            failure ? failure.message() : "it is not a file"));
}

void finish_writing(std::ofstream& file, const fs::path& path) {
  if (file) file.close();
  if (!file) cannot_write(path, errno);
  sync_to_disk(path);
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

}  // namespace detail

Model Model::read(const fs::path& path, const ReadOptions& options) {
  std::ifstream file = detail::open_to_read(path);
  const bool is_json = detail::lower_case(path.extension()) == ".json";
  if (is_json && !(options.dims.empty() && options.shapes.empty() && options.bytes.empty())) {
    throw Error(Fault::invalid_argument, "--dim, --shape and --bytes are only for ONNX models");
  }
  try {
    auto source = is_json ? detail::read_json(file) : detail::read_onnx(file, path, options);
    source->graph.count_live = options.count_live.value_or(!is_json);
    return Model(std::move(source));
  } catch (const Error& error) {
    throw Error(error.fault(), path.string() + ": " + error.what());
  }
}

const Graph& Model::graph() const noexcept { return source_->graph; }

void Model::write(const Plan& plan, const fs::path& folder) const try {
  const std::string description = json(plan);
  const fs::path target = detail::vacant_folder(folder);
  const detail::ScratchFolder scratch(target);
  const fs::path draft = scratch.path / target.filename();
  fs::create_directory(draft);
  source_->write_parts(plan, draft);
  detail::write_text(draft / "plan.json", description);
  detail::write_text(draft / "plan.dot", dot(plan));
  detail::sync_to_disk(draft);
  fs::rename(draft, target);  // This replaces an empty folder and nothing else.
  detail::sync_to_disk(target.parent_path());
} catch (const fs::filesystem_error& failure) {
  detail::cannot_write(folder, failure.code().value());
}

}  // namespace rondo::dag
