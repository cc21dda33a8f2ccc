#include <rondo/runtime/detail/log.hpp>
#include <rondo/runtime/detail/loop.hpp>
#include <rondo/runtime/detail/trace.hpp>
#include <rondo/runtime/transport/descriptor.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <nlohmann/json.hpp>

namespace rondo::detail {
namespace {

constexpr std::string_view kClosing = "\n]}\n";

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

double microseconds(Duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

}  // namespace

Tracer::Tracer(const Loop& loop, int rank, std::string path, std::uint64_t job, Duration origin)
    : loop_(loop),
      rank_(rank),
      path_(std::move(path)),
      opening_(fmt::format(R"({{"metadata":{{"format_version":1,"job":"{:016x}"}},"traceEvents":[)",
                           job)),
      origin_(origin),
      events_(fmt::format(
          ",\n"
          R"({{"ph":"M","name":"process_name","pid":{0},"args":{{"name":"rank {1}"}}}})",
          rank + 1, rank)) {
  flush();
}

Tracer::~Tracer() { flush_or_warn(); }

Duration Tracer::now() const { return loop_.now() - origin_; }

int Tracer::row() {
  const std::string name = loop_.fiber()->name();
  const auto [at, added] = rows_.emplace(name, rows_.size() + 1);
  if (added) {
    events_ += fmt::format(
        ",\n"
        R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
        rank_ + 1, at->second, json_string(name));
  }
  return at->second;
}

void Tracer::record(int row, const std::string& name, Duration start) {
  constexpr std::size_t kMostBuffered = std::size_t{256} * 1024;
  const Duration end = now();
  events_ += fmt::format(
      ",\n"
      R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f}}})",
      json_string(name), rank_ + 1, row, microseconds(start), microseconds(end - start));
  if (events_.size() > kMostBuffered || end - flushed_at_ > std::chrono::seconds(1))
    flush_or_warn();
}

void Tracer::flush() {
  flushed_at_ = now();
  if (events_.empty()) return;
  std::string text = std::exchange(events_, {}) + std::string(kClosing);
  const std::string what = fmt::format("write the trace {}", path_);
  const Descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), what.c_str());
  if (::flock(file.get(), LOCK_EX) != 0) throw_errno(what);

  std::string found(opening_.size(), '\0');
  off_t at = 0;
  if (::pread(file.get(), found.data(), found.size(), 0) > 0 && found == opening_) {
    at = ::lseek(file.get(), -std::ssize(kClosing), SEEK_END);
  } else if (::ftruncate(file.get(), 0) == 0) {
    text.replace(0, 1, opening_);  // In place of the first comma.
  } else {
    throw_errno(what);
  }
  errno = ENOSPC;  // What a short write means.
  if (::pwrite(file.get(), text.data(), text.size(), at) != std::ssize(text)) throw_errno(what);
}

void Tracer::flush_or_warn() noexcept {
  try {
    flush();
  } catch (const std::exception& error) {
    write_log(Level::warning, error.what());
  }
}

}  // namespace rondo::detail
