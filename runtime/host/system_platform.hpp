#pragma once
#include <rondo/runtime/net/platform.hpp>
#include <rondo/runtime/net/reactor.hpp>

namespace rondo::detail {

/// The machine that this process runs on.
class SystemPlatform final : public Platform {
 public:
  explicit SystemPlatform(Reactor& reactor) : reactor_(reactor) {}

  Socket listen(const Endpoint& endpoint) override;
  Task<Socket> connect(const Endpoint& endpoint, Duration silence, std::error_code& error) override;
  Duration silence_of(const std::string& host) const override;
  PeerInfo prepare(int ranks) override;
  std::vector<std::byte> pack(Directory directory) override;
  std::shared_ptr<const JobLayout> unpack(Bytes directory) override;
  std::unique_ptr<LinkFactory> open_transports(const PeerTable& peers, int rank) override;

 private:
  Reactor& reactor_;
};

}  // namespace rondo::detail
