#pragma once
#include <rondo/collectives/kernels/buffer.hpp>
#include <rondo/collectives/kernels/definition.hpp>

#include <memory>
#include <ranges>
#include <span>

namespace rondo {
namespace detail {

template <class R>
concept Elements =
    std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    std::ranges::borrowed_range<R> && std::is_trivially_copyable_v<std::ranges::range_value_t<R>>;
template <class R>
concept MutableElements =
    Elements<R> && !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>>;

}  // namespace detail

/// Elements that a call reads. It owns nothing. Any contiguous range of trivially copyable elements
/// becomes one, except a temporary that owns them.
class ConstAnySpan {
 public:
  /// No elements: for an argument that only another member's call uses.
  ConstAnySpan() = default;
  /// For a caller who knows the type only at run time.
  ConstAnySpan(const void* data, std::size_t count, DataType type)
      : buffer_{static_cast<std::byte*>(const_cast<void*>(data)), count,
                static_cast<std::uint32_t>(size_of(type)), type} {}
  template <detail::Elements R, class T = std::ranges::range_value_t<R>>
  ConstAnySpan(R&& range) noexcept
      : buffer_{reinterpret_cast<std::byte*>(const_cast<T*>(std::ranges::data(range))),
                std::ranges::size(range), sizeof(T), detail::data_type_of<T>(),
                detail::definition_of<T>()} {}

 private:
  friend class Communicator;
  detail::Buffer buffer_;
};

/// The same for elements that a call may write.
class AnySpan : public ConstAnySpan {
 public:
  AnySpan() = default;
  AnySpan(void* data, std::size_t count, DataType type) : ConstAnySpan(data, count, type) {}
  template <detail::MutableElements R>
  AnySpan(R&& range) noexcept : ConstAnySpan(range) {}
};

/// A single value as a buffer: `co_await world.allreduce(rondo::one(loss))`.
template <class T>
std::span<T, 1> one(T& value) noexcept {
  return std::span<T, 1>(std::addressof(value), 1);
}

}  // namespace rondo
