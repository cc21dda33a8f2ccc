#include <rondo/runtime/error.hpp>
#include <rondo/runtime/wire/stream.hpp>

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace rondo::detail {

void Stream::Deeper::too_deep(Code refusal) {
  --stream_.depth_;
  throw Error(refusal,
              "a message is nested more than " + std::to_string(kDeepest) + " levels deep");
}

void Encoder::write(Bytes bytes) { head.insert(head.end(), bytes.begin(), bytes.end()); }

void Encoder::write_array(Bytes bytes) {
  if (is_block(bytes.size())) {
    blocks.push_back(bytes);
  } else {
    write(bytes);
  }
}

void Encoder::clear() noexcept {
  head.clear();
  blocks.clear();
  reply_slots.clear();
}

std::size_t Decoder::read_count() {
  std::uint64_t count = 0;
  read(mutable_bytes_of(count));
  if (count > rest_.size()) malformed("it counts more values than it holds");
  return count;
}

std::size_t Decoder::read_array_count(std::size_t element_bytes) {
  std::uint64_t count = 0;
  read(mutable_bytes_of(count));
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes) ||
      bytes > (is_block(bytes) ? block_bytes_ : rest_.size())) {
    malformed("an array is longer than the message");
  }
  return count;
}

void Decoder::read_array(MutableBytes into) {
  if (is_block(into.size())) {
    block_bytes_ -= into.size();
    blocks.push_back(into);
  } else {
    read(into);
  }
}

void Decoder::finish() const {
  if (!rest_.empty() || block_bytes_ != 0) malformed("bytes are left over");
}

void Decoder::malformed(const char* why) {
  throw Error(Code::protocol, std::string("a message is malformed: ") + why);
}

std::string name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  std::string name = plain ? plain.get() : type.name();
  constexpr std::string_view kNoise = "(anonymous namespace)::";
  for (auto at = name.find(kNoise); at != std::string::npos; at = name.find(kNoise)) {
    name.erase(at, kNoise.size());
  }
  return name;
}

}  // namespace rondo::detail
