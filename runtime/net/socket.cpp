#include <rondo/runtime/net/socket.hpp>

#include <fmt/core.h>

namespace rondo::detail {

std::string to_text(const Endpoint& endpoint) {
  if (endpoint.is_unix()) return endpoint.host;
  const bool v6 = endpoint.host.find(':') != std::string::npos;
  return fmt::format("{}{}{}:{}", v6 ? "[" : "", endpoint.host, v6 ? "]" : "", endpoint.port);
}

bool means_silence(const std::error_code& error) {
  return error.value() == ETIMEDOUT || error.value() == EHOSTUNREACH ||
         error.value() == ENETUNREACH;
}

const char* how_it_ended(const SocketEnd& end) {
  if (!end.ended) return nullptr;
  return end.ended->value() == EBADMSG
             ? "was cut off: encrypted bytes on its link were changed, repeated or lost on the way"
             : "died: its connection ended without a goodbye";
}

void Socket::throw_closed() { throw Error(Code::rank_lost, "the connection was closed"); }

Task<> Socket::read(MutableBytes into) const {
  while (!into.empty()) {
    const std::size_t count = end_->read_some(into);
    into = into.subspan(count);
    if (count > 0) continue;
    if (end_->ended) throw_closed();
    co_await end_->wait(Event::readable);
  }
}

Task<> Socket::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const std::size_t count = write_some(bytes);
    bytes = bytes.subspan(count);
    if (end_->write_error) throw_closed();
    if (count == 0) co_await end_->wait(Event::writable);
  }
}

Task<std::vector<std::byte>> Socket::read_record(std::size_t limit) const {
  std::uint32_t size = 0;
  co_await read(mutable_bytes_of(size));
  if (size > limit) throw Error(Code::protocol, fmt::format("a record claims {} bytes", size));
  std::vector<std::byte> record(size);
  co_await read(record);
  co_return record;
}

Task<> Socket::write_record(std::vector<std::byte> record) const {
  const auto size = static_cast<std::uint32_t>(record.size());
  const Bytes prefix = bytes_of(size);
  record.insert(record.begin(), prefix.begin(), prefix.end());
  co_await write(record);
}

}  // namespace rondo::detail
