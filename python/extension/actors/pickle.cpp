#include "pickle.hpp"

#include <nanobind/ndarray.h>

#include "../deferred_release.hpp"

namespace rondo::python {

Block Block::allocate(std::size_t bytes) {
  // By plain malloc, which keeps a freed block for the next message, and so spares its page faults.
  constexpr std::size_t kAlignment = 64;
  std::size_t room = bytes + kAlignment;
  const std::shared_ptr<void> memory(::operator new(room),
                                     [](void* done) { ::operator delete(done); });
  void* start = memory.get();
  return {{static_cast<std::byte*>(std::align(kAlignment, bytes, start, room)), bytes}, memory};
}

void check_trusted(int rank) {
  const detail::Engine& engine = detail::Loop::current().engine();
  if (engine.has_secret || rank == engine.id) return;
  throw Error(Code::invalid_argument,
              "Python's actors take pickles, which can run any code, so ranks may exchange them "
              "only in a job that has a secret; set RONDO_SECRET");
}

Pickle Pickle::of(const nb::bytes& stream, nb::handle buffers, bool copies) {
  Pickle pickle{.stream = {stream.c_str(), stream.size()}};
  for (const nb::handle buffer : nb::borrow<nb::list>(buffers)) {
    Py_buffer view;
    if (PyObject_GetBuffer(buffer.ptr(), &view, PyBUF_SIMPLE) != 0) throw nb::python_error();
    const std::span bytes(static_cast<std::byte*>(view.buf), view.len);
    PyBuffer_Release(&view);  // The memoryview itself holds the memory in place.
    pickle.blocks.push_back(copies ? Block::allocate(bytes.size())
                                   : Block{bytes, DeferredRelease::share(nb::borrow(buffer))});
    if (copies) std::ranges::copy(bytes, pickle.blocks.back().begin());
  }
  return pickle;
}

nb::list Pickle::buffers_for_python() const {
  nb::list buffers;
  for (const Block& block : blocks) {
    const nb::capsule owner(new Block(block),
                            [](void* kept) noexcept { delete static_cast<Block*>(kept); });
    buffers.append(
        nb::ndarray<nb::numpy, std::uint8_t>(block.bytes.data(), {block.size()}, owner).cast());
  }
  return buffers;
}

}  // namespace rondo::python
