#include <rondo/tools/launcher/output.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <cerrno>
#include <chrono>
#include <string_view>
#include <utility>

namespace rondo::detail {
namespace {

constexpr std::size_t kReadBytes = 65'536;
constexpr std::chrono::milliseconds kPromptDelay{250};

// Returns 0 or an errno.
int write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

// One rank's pipe. Until it closes, it is either waiting for text or waiting for a write.
class LineMerger::Source {
 public:
  Source(LineMerger& merger, int pipe, bool prompts)
      : merger_(merger), pipe_(merger.io_, pipe), prompt_timer_(merger.io_), prompts_(prompts) {
    pipe_.non_blocking(true);
    wait();
  }

  // The end of the pipe may never come, if a rank gave it to a process outside the job.
  void finish() {
    if (!pipe_.is_open()) return;
    int bytes = 0;
    ioctl(pipe_.native_handle(), FIONREAD, &bytes);
    bytes_left_ = bytes;
    pipe_.cancel();
  }

  bool is_done = false;

 private:
  void wait() {
    pipe_.async_wait(asio::posix::descriptor_base::wait_read, [this](asio::error_code) { read(); });
  }

  void read() {
    if (merger_.write_error_ != 0 || bytes_left_ == 0U) return close();
    const ssize_t count = ::read(pipe_.native_handle(), merger_.scratch_.data(), kReadBytes);
    if (count < 0 && errno == EAGAIN && !bytes_left_) return pause();
    if (count <= 0) return close();

    const std::string_view text(merger_.scratch_.data(), count);
    if (bytes_left_) *bytes_left_ -= std::min(*bytes_left_, text.size());
    const std::size_t whole = text.rfind('\n') + 1;
    if (whole == 0 && unfinished_.size() < kLongestLineBytes) {
      unfinished_ += text;
      return asio::post(merger_.io_, [this] { read(); });
    }
    unfinished_ += text.substr(0, whole);
    merger_.write(this, std::exchange(unfinished_, text.substr(whole)), [this] { read(); });
  }

  void pause() {
    wait();
    if (!prompts_ || unfinished_.empty()) return;
    prompt_timer_.expires_after(kPromptDelay);
    prompt_timer_.async_wait([this](asio::error_code cancelled) {
      if (!cancelled) merger_.write(this, std::exchange(unfinished_, {}), [] {});
    });
  }

  void close() {
    pipe_.close();
    prompt_timer_.cancel();
    merger_.write(this, std::exchange(unfinished_, {}), [this] {
      is_done = true;
      merger_.source_closed();
    });
  }

  LineMerger& merger_;
  asio::posix::stream_descriptor pipe_;
  asio::steady_timer prompt_timer_;
  bool prompts_;
  std::string unfinished_;
  std::optional<std::size_t> bytes_left_;
};

LineMerger::LineMerger(asio::io_context& io, int destination)
    : io_(io), destination_(destination), scratch_(kReadBytes) {}

LineMerger::~LineMerger() = default;

void LineMerger::add(int pipe, bool may_prompt) {
  std::erase_if(sources_,
                [this](const auto& old) { return old->is_done && old.get() != mid_line_; });
  sources_.push_back(std::make_unique<Source>(*this, pipe, may_prompt && isatty(destination_)));
  ++open_sources_;
}

void LineMerger::finish(std::function<void()> done) {
  if (open_sources_ == 0) return asio::post(io_, std::move(done));
  on_finished_ = std::move(done);
  for (const auto& source : sources_) source->finish();
}

void LineMerger::say(const std::string& line, std::function<void()> done) {
  write(nullptr, line + '\n', std::move(done));
}

void LineMerger::write(const Source* source, std::string text, std::function<void()> done) {
  if (!text.empty()) {
    if (mid_line_ != nullptr && mid_line_ != source) text.insert(text.begin(), '\n');
    mid_line_ = text.back() == '\n' ? nullptr : source;
  }
  if (!writer_) writer_.emplace(1);
  asio::post(*writer_, [this, text = std::move(text), done = std::move(done),
                        work = asio::make_work_guard(io_)]() mutable {
    asio::post(io_, [this, error = write_all(destination_, text), done = std::move(done)] {
      if (write_error_ == 0) write_error_ = error;
      done();
    });
  });
}

void LineMerger::source_closed() {
  if (--open_sources_ == 0 && on_finished_) on_finished_();
}

}  // namespace rondo::detail
