#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/net/addresses.hpp>
#include <rondo/runtime/net/fabric/provider.hpp>

#include <fmt/core.h>
#include <netdb.h>

#include <array>
#include <cstring>
#include <new>

namespace rondo::detail {
namespace {

constexpr std::uint32_t kFabricApi = FI_VERSION(1, 9);

FabricOwned<fi_info> provider_hints(const FabricNeeds& needs) {
  FabricOwned<fi_info> hints = copy_of_info(nullptr);
  hints->caps = FI_TAGGED | (needs.spans_hosts ? FI_LOCAL_COMM | FI_REMOTE_COMM : 0);
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  fi_domain_attr& domain = *hints->domain_attr;
  domain.mr_mode =
      FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR;
  domain.threading = FI_THREAD_DOMAIN;
  // The rank polls anyway, and a provider's own thread would compete with it for the core.
  domain.data_progress = FI_PROGRESS_MANUAL;
  // A message that finds no receive must be kept or sent again, and not be an error.
  domain.resource_mgmt = FI_RM_ENABLED;
  return hints;
}

/// Empty where the provider's addresses are not IP's.
std::string ip_address_of(const fi_info& offer) {
  const std::uint32_t format = offer.addr_format;
  if (format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6) return {};
  std::array<char, NI_MAXHOST> host{};
  const bool known = offer.src_addr != nullptr &&
                     ::getnameinfo(static_cast<const sockaddr*>(offer.src_addr), offer.src_addrlen,
                                   host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0;
  return known ? host.data() : any_address();
}

}  // namespace

FabricOwned<fi_info> copy_of_info(const fi_info* info) {
  FabricOwned<fi_info> copy(libfabric().dupinfo(info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

FabricOwned<fi_info> choose_provider(const FabricNeeds& needs) {
  fi_info* first = nullptr;
  const int result =
      libfabric().getinfo(kFabricApi, nullptr, nullptr, 0, provider_hints(needs).get(), &first);
  if (result != -FI_ENODATA) check_fabric(result, "list its providers");
  const FabricOwned<fi_info> offers(first);

  const fi_info* best = nullptr;
  bool has_others = false;
  for (const fi_info* offer = first; offer != nullptr; offer = offer->next) {
    // It would wait for ever on a lock that a dead rank held, and cannot leave a node.
    if (std::string_view(offer->fabric_attr->prov_name) == "shm") continue;
    has_others = true;
    const std::string address = ip_address_of(*offer);
    if (!address.empty() && is_loopback(address) != is_loopback(needs.host)) continue;
    if (best == nullptr) best = offer;
    if (address == needs.host &&
        std::strcmp(offer->fabric_attr->prov_name, best->fabric_attr->prov_name) == 0) {
      return copy_of_info(offer);
    }
  }
  if (best != nullptr) return copy_of_info(best);
  throw Error(
      Code::invalid_argument,
      fmt::format("libfabric has no provider of reliable, ordered, tagged messages{} for a rank at "
                  "{}, with FI_PROVIDER {}; {}",
                  needs.spans_hosts ? " between hosts" : "", needs.host,
                  env_text("FI_PROVIDER").value_or("unset"),
                  has_others ? "name the fabric's interface in RONDO_INTERFACE"
                             : "`fi_info -t FI_EP_RDM -c FI_TAGGED` lists what there is"));
}

}  // namespace rondo::detail
