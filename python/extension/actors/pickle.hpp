#pragma once
// A pickle on its way between Python objects. The rank moves it without the GIL.
#include <rondo/runtime/actor.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <nanobind/nanobind.h>

namespace rondo::python {

namespace nb = nanobind;

/// One of a pickle's out-of-band buffers.
struct Block {
  static Block allocate(std::size_t bytes);
  std::size_t size() const noexcept { return bytes.size(); }
  auto begin() const noexcept { return bytes.begin(); }

  std::span<std::byte> bytes;
  std::shared_ptr<const void> keeper;
};

/// It is refused on arrival in a job without a secret, and so is all that holds one.
struct SecretCheck {
  std::shared_ptr<void> held;  ///< Is let go of once the message has left.
};

/// To unpickle is to run code. Throws unless `rank` is this one, or has proved the job's secret.
void check_trusted(int rank);

struct Pickle {
  /// Borrows the `buffers`, a list of memoryviews, unless it `copies`. These three need the GIL.
  static Pickle of(const nb::bytes& stream, nb::handle buffers, bool copies);
  nb::bytes stream_for_python() const { return nb::bytes(stream.data(), stream.size()); }
  nb::list buffers_for_python() const;

  SecretCheck check;
  std::string stream;
  std::vector<Block> blocks;
};

/// What a method has returned, or what it has raised.
struct Outcome {
  Pickle pickle;
  std::optional<Error> failure;
};

}  // namespace rondo::python

template <>
struct rondo::Wire<rondo::python::SecretCheck> {
  static bool to_wire(const python::SecretCheck& /*check*/) { return true; }
  static python::SecretCheck from_wire(bool /*nothing*/) {
    if (detail::Loop::current().engine().has_secret) return {};
    throw Error(Code::protocol, "pickles are taken only in a job that has a secret");
  }
};

template <>
struct rondo::detail::Codec<rondo::python::Block> {
  using Parts = Types<std::uint8_t>;
  static constexpr char kKind = 'l';

  static void encode(Encoder& out, const python::Block& block) {
    out.write_count(block.size());
    out.write_array(block.bytes);
  }
  static python::Block decode(Decoder& in) {
    python::Block block = python::Block::allocate(in.read_array_count(1));
    in.read_array(block.bytes);
    return block;
  }
};
