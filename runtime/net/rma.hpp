#pragma once
#include <rondo/runtime/base/list.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace rondo::detail {

/// A network card's direct access to a buffer of the caller's. Once it has ended or is destroyed,
/// the buffer is not touched. If it fails, the link is still whole, and frames can do its work.
class Rma : public Listed<> {
 public:
  enum class State : std::uint8_t { under_way, done, failed };
  /// Less than these is quicker in frames.
  static constexpr std::size_t kLeastToWrite = 32 * std::size_t{1024};
  static constexpr std::size_t kLeastToRead = 128 * std::size_t{1024};

  virtual ~Rma() = default;

  // For the Router.

  /// Does what it can, and sets the state.
  virtual void advance() = 0;
  /// Makes it fail. After this the link may go.
  virtual void abandon() noexcept = 0;

  State state = State::under_way;
  /// Called in a poll, unless the link has ended. It may destroy this.
  std::function<void()> on_end;
};

}  // namespace rondo::detail
