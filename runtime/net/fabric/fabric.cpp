#include <rondo/runtime/net/fabric/fabric_link.hpp>
#include <rondo/runtime/net/fabric/provider.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

class LoadedFabric final : public Fabric {
 public:
  LoadedFabric(Reactor& reactor, const FabricNeeds& needs)
      : parts_(reactor, choose_provider(needs)) {
    log(LogLevel::info, [&] {
      const FabricDomain& domain = parts_.domain;
      return fmt::format(
          "uses the provider {} on {}, and {} when idle", domain.provider(),
          domain.info->domain_attr->name,
          parts_.messages.endpoint().queue().sleeps_when_idle() ? "sleeps" : "polls");
    });
  }

  std::unique_ptr<Link> link_to(Socket socket, Caller caller) override {
    return std::make_unique<FabricLink>(parts_, std::move(socket), caller);
  }

 private:
  FabricParts parts_;
};

}  // namespace

std::unique_ptr<Fabric> open_fabric(Reactor& reactor, const FabricNeeds& needs) {
  return std::make_unique<LoadedFabric>(reactor, needs);
}

}  // namespace rondo::detail
