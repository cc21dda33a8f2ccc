#pragma once
#include <rondo/runtime/base/hash.hpp>
#include <rondo/runtime/error.hpp>

#include <bit>
#include <cstring>
#include <string>
#include <typeinfo>
#include <vector>

// A value on the wire is a *head*, which holds its structure and its small fields, followed by its
// *blocks*: the big arrays in it. A block is sent from where it lies and received where it belongs.

namespace rondo::detail {

static_assert(std::endian::native == std::endian::little, "the wire format is little-endian");

struct ReplyTo;

/// An array of at least this many bytes travels as a block.
inline constexpr std::size_t kSmallestBlock = 4096;

class Stream {
 public:
  /// While this lives, arrays go into the head. It is for values that are looked at, or copied, as
  /// soon as they are decoded, which is before their blocks would have arrived.
  class Inline {
   public:
    Inline(Stream& stream, bool on) noexcept : stream_(stream), outer_(stream.inline_) {
      stream.inline_ = outer_ || on;
    }
    Inline(const Inline&) = delete;
    Inline& operator=(const Inline&) = delete;
    ~Inline() { stream_.inline_ = outer_; }

   private:
    Stream& stream_;
    bool outer_;
  };

  /// While this lives, the stream is one level deeper in a value. Too many would overflow the
  /// stack.
  class Deeper {
   public:
    Deeper(Stream& stream, Code refusal) : stream_(stream) {
      if (++stream.depth_ > kDeepest) too_deep(refusal);
    }
    Deeper(const Deeper&) = delete;
    Deeper& operator=(const Deeper&) = delete;
    ~Deeper() { --stream_.depth_; }

   private:
    static constexpr int kDeepest = 256;
    [[noreturn]] void too_deep(Code refusal);
    Stream& stream_;
  };

 protected:
  bool is_block(std::size_t bytes) const noexcept { return bytes >= kSmallestBlock && !inline_; }

 private:
  bool inline_ = false;
  int depth_ = 0;
};

class Encoder : public Stream {
 public:
  void write(Bytes bytes);
  void write_count(std::uint64_t count) { write(bytes_of(count)); }
  /// `bytes` must stay as they are until the value has been sent.
  void write_array(Bytes bytes);
  void clear() noexcept;

  std::vector<std::byte> head;
  std::vector<Bytes> blocks;
  std::vector<ReplyTo*> reply_slots;  ///< Those in the value, which leave this rank with it.
};

/// Trusts nothing that it reads: what does not fit the bytes at hand throws `Code::protocol`.
class Decoder : public Stream {
 public:
  explicit Decoder(Bytes head, std::uint64_t block_bytes = 0) noexcept
      : rest_(head), block_bytes_(block_bytes) {}

  void read(MutableBytes into) {
    if (into.size() > rest_.size()) malformed("it ends too soon");
    if (!into.empty()) std::memcpy(into.data(), rest_.data(), into.size());
    rest_ = rest_.subspan(into.size());
  }
  /// The number of values that follow, each of which takes at least a byte.
  std::size_t read_count();
  /// The length of an array that `read_array` will fill.
  std::size_t read_array_count(std::size_t element_bytes);
  void read_array(MutableBytes into);
  /// Checks that nothing is left over.
  void finish() const;
  [[noreturn]] static void malformed(const char* why);

  std::vector<MutableBytes> blocks;  ///< Where the blocks belong, in order.

 private:
  Bytes rest_;
  std::uint64_t block_bytes_;
};

/// A type's name as its author wrote it.
std::string name_of(const std::type_info& type);

}  // namespace rondo::detail
