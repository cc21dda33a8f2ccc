#pragma once
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/wire/schema.hpp>

namespace rondo::detail {

/// One member's copy of an elastic job's state, as bytes.
class Replica {
 public:
  struct Image {
    std::vector<std::byte> head;  ///< The structure, and the small parts.
    std::vector<Bytes> blocks;    ///< The large arrays, where they lie.
    /// Equal for images whose blocks correspond, so that each can give some.
    std::uint64_t layout = 0;
  };

  virtual ~Replica() = default;
  virtual Task<Image> describe() = 0;
  /// Takes another's head, and says where its blocks belong. The state is spoilt from then until
  /// `complete` has returned.
  virtual Task<std::vector<MutableBytes>> prepare(Bytes head, std::uint64_t block_bytes) = 0;
  virtual Task<> complete() = 0;
};

template <class T>
class ValueReplica final : public Replica {
 public:
  explicit ValueReplica(T& state) : state_(state) {}

  Task<Image> describe() override {
    Encoder out;
    encode(out, schema());
    if constexpr (is_flat<T>()) {
      out.blocks.push_back(bytes_of(state_));
    } else {
      encode(out, state_);
    }
    const std::uint64_t layout = stable_hash(out.head);
    co_return Image{std::move(out.head), std::move(out.blocks), layout};
  }

  Task<std::vector<MutableBytes>> prepare(Bytes head, std::uint64_t block_bytes) override {
    Decoder in(head, block_bytes);
    if (decode<std::uint64_t>(in) != schema()) {
      throw Error(Code::mismatch,
                  "the job's state is not of this program's definition of " + name_of(typeid(T)));
    }
    if constexpr (is_flat<T>()) {
      in.blocks.push_back(mutable_bytes_of(state_));
    } else {
      static_cast<void>(T(std::move(state_)));  // Frees its arrays before the new ones are made.
      state_ = decode<T>(in);
      in.finish();
    }
    co_return std::move(in.blocks);
  }

  Task<> complete() override { co_return; }

 private:
  static std::uint64_t schema() {
    std::string text;
    write_schema<T>(text);
    return stable_hash(text);
  }

  T& state_;
};

template <class Span>
std::uint64_t total_bytes(const std::vector<Span>& blocks) {
  std::uint64_t total = 0;
  for (const Span& block : blocks) total += block.size();
  return total;
}

}  // namespace rondo::detail
