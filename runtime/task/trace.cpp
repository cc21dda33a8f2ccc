#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/task/loop.hpp>
#include <rondo/runtime/task/trace.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <nlohmann/json.hpp>

#include <filesystem>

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

Tracer::Tracer(const Loop& loop, int rank, const std::string& path, std::uint64_t job,
               Duration origin)
    : loop_(loop),
      rank_(rank),
      path_(std::filesystem::absolute(path)),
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

Tracer::Loan Tracer::borrow_row(const std::string& name) {
  std::vector<int>& spare = spare_rows_[name];
  if (spare.empty()) {
    spare.push_back(++rows_);
    record('M', rows_, R"(,"name":"thread_name","args":{"name":)" + json_string(name) + "}");
  }
  const Loan loan{&spare, spare.back()};
  spare.pop_back();
  return loan;
}

const Fiber* Tracer::begin(const std::string& name) {
  const Fiber* fiber = loop_.fiber();
  Loan& loan = loans_[fiber];
  if (loan.open_spans == 0) loan = borrow_row(fiber->name());
  ++loan.open_spans;
  record('B', loan.row, R"(,"name":)" + json_string(name));
  return fiber;
}

void Tracer::end(const Fiber* fiber) {
  Loan& loan = loans_.at(fiber);
  record('E', loan.row, "");
  if (--loan.open_spans > 0) return;
  loan.spare_rows->push_back(loan.row);
  loans_.erase(fiber);
}

void Tracer::record(char phase, int row, const std::string& fields) {
  constexpr std::size_t kMostBuffered = std::size_t{256} * 1024;
  constexpr Duration kLongestBuffered = std::chrono::milliseconds(100);
  if (broken_) return;
  const Duration moment = loop_.now();
  if (events_.empty()) flush_due_ = moment + kLongestBuffered;
  events_ += fmt::format(
      ",\n"
      R"({{"ph":"{}","pid":{},"tid":{},"ts":{:.3f}{}}})",
      phase, rank_ + 1, row, microseconds(moment - origin_), fields);
  if (events_.size() > kMostBuffered) flush_or_warn();
}

Duration Tracer::flush_when_due() {
  if (loop_.now() >= flush_due_) flush_or_warn();
  return flush_due_;
}

void Tracer::flush() {
  flush_due_ = forever;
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
  if (::pwrite(file.get(), text.data(), text.size(), at) == std::ssize(text)) return;
  const int reason = errno;
  // The file's old end has its room already.
  if (at > 0 && ::pwrite(file.get(), kClosing.data(), kClosing.size(), at) > 0) {
    at += std::ssize(kClosing);
  }
  if (::ftruncate(file.get(), at) == 0) errno = reason;
  throw_errno(what);
}

void Tracer::flush_or_warn() noexcept {
  try {
    flush();
  } catch (const std::exception& error) {
    broken_ = true;
    log(LogLevel::warning, [&] { return fmt::format("{}; tracing stops here", error.what()); });
  }
}

}  // namespace rondo::detail
