// Gives any bytes to each decoder of values. It must refuse them with an Error, or give a value
// that encodes and decodes to the same again.
#include <rondo/runtime/join/rendezvous_server.hpp>
#include <rondo/runtime/net/news.hpp>

#include <cstdlib>

#include "specimen.hpp"

namespace {

using namespace rondo::detail;

template <class T>
void try_as(Bytes bytes) {
  std::vector<std::byte> again;
  try {
    again = to_bytes(from_bytes<T>(bytes));
  } catch (const rondo::Error&) {
    return;
  }
  if (to_bytes(from_bytes<T>(again)) != again) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Bytes bytes = std::as_bytes(std::span(data, size));
  try_as<rondo::test::Specimen>(bytes);
  try_as<Arrival>(bytes);
  try_as<RendezvousAnswer>(bytes);
  try_as<Directory>(bytes);
  try_as<ExitRecord>(bytes);
  return 0;
}
