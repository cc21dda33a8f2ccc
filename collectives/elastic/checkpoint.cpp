#include <rondo/collectives/elastic/checkpoint.hpp>
#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/net/keys.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/result.hpp>

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

namespace rondo::detail {
namespace {

struct CheckpointFront {
  std::array<char, 8> magic{'r', 'o', 'n', 'd', 'o', '-', 'c', 'k'};
  std::uint64_t format = 1;
  std::int64_t steps = 0;
  std::uint64_t head_bytes = 0;
  std::uint64_t block_bytes = 0;
  std::uint64_t hash = 0;
};

template <class Span>
std::uint64_t hash_of(std::int64_t steps, Bytes head, const std::vector<Span>& blocks) {
  std::vector<std::uint64_t> hashes{static_cast<std::uint64_t>(steps), stable_hash(head)};
  for (const Bytes block : blocks) hashes.push_back(stable_hash(block));
  return stable_hash(std::as_bytes(std::span(hashes)));
}

std::string folder_of(const std::string& path) {
  return std::filesystem::absolute(path).parent_path();
}

bool sync_to_disk(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file && ::fsync(file.get()) == 0;
}

void write_checkpoint(const std::string& path, std::int64_t steps, const Replica::Image& image) {
  const CheckpointFront front{.steps = steps,
                              .head_bytes = image.head.size(),
                              .block_bytes = total_bytes(image.blocks),
                              .hash = hash_of(steps, image.head, image.blocks)};
  const std::string draft = fmt::format("{}.{:.8}.partial", path, random_token());
  std::ofstream file(draft, std::ios::binary);
  const auto write = [&](Bytes bytes) {
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  };
  write(bytes_of(front));
  write(image.head);
  std::ranges::for_each(image.blocks, write);
  file.close();
  if (!file || !sync_to_disk(draft) || ::rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    errno = cause;
    throw_errno("write the checkpoint " + path);
  }
  sync_to_disk(folder_of(path));  // Not every file system can.
}

Task<std::int64_t> read_checkpoint(const std::string& path, Replica& replica) {
  const auto require = [](bool holds, const char* otherwise) {
    if (!holds) throw Error(Code::bad_input, otherwise);
  };
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](MutableBytes bytes) {
    file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  };
  CheckpointFront front;
  std::vector<std::byte> head;
  const auto read_head = [&] {
    if (!file) throw_errno("open it");
    read(mutable_bytes_of(front));
    require(file && front.magic == CheckpointFront().magic, "it is no checkpoint of rondo's");
    require(front.format == CheckpointFront().format, "it was saved by a later release of rondo");
    const std::uint64_t rest = std::filesystem::file_size(path) - sizeof front;
    require(front.head_bytes <= rest && front.block_bytes == rest - front.head_bytes,
            "it is damaged: its length is wrong");
    head.resize(front.head_bytes);
    read(head);
  };
  co_await offload(std::cref(read_head));
  const std::vector<MutableBytes> blocks = co_await replica.prepare(head, front.block_bytes);
  const auto read_blocks = [&] {
    std::ranges::for_each(blocks, read);
    require(file && front.hash == hash_of(front.steps, head, blocks),
            "it is damaged: its checksum is wrong");
  };
  co_await offload(std::cref(read_blocks));
  co_await replica.complete();
  co_return front.steps;
}

}  // namespace

Task<> save_checkpoint(std::string path, std::int64_t steps, Replica& replica) {
  const Replica::Image image = co_await replica.describe();
  co_await offload([&] { write_checkpoint(path, steps, image); });
}

Task<std::optional<std::int64_t>> load_checkpoint(std::string path, Replica& replica) {
  if (::access(path.c_str(), F_OK) != 0) {
    if (errno == ENOENT && ::access(folder_of(path).c_str(), W_OK) == 0) co_return std::nullopt;
    throw_errno("keep a checkpoint at " + path);
  }
  const Result<std::int64_t> steps = co_await attempt(read_checkpoint(path, replica));
  if (steps) co_return *steps;
  throw Error(Code::bad_input,
              fmt::format("cannot resume from {}: {}", path, steps.error().what()));
}

}  // namespace rondo::detail
