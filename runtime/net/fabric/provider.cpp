#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/net/addresses.hpp>
#include <rondo/runtime/net/fabric/provider.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <map>
#include <new>

namespace rondo::detail {
namespace {

constexpr std::uint32_t kFabricApi = FI_VERSION(1, 9);

FabricOwned<fi_info> copy_of_info(const fi_info* info) {
  FabricOwned<fi_info> copy(libfabric().dupinfo(info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

FabricOwned<fi_info> provider_hints(const FabricNeeds& needs) {
  FabricOwned<fi_info> hints = copy_of_info(nullptr);
  hints->caps = FI_MSG | FI_RMA | (needs.spans_hosts ? FI_LOCAL_COMM | FI_REMOTE_COMM : 0);
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  fi_domain_attr& domain = *hints->domain_attr;
  domain.mr_mode =
      FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR;
  domain.threading = FI_THREAD_DOMAIN;
  // The rank polls anyway, and a provider's own thread would compete with it for the core.
  // A message then moves only while its sender polls, so calls wait for their sends to complete.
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

std::string_view provider_of(const fi_info& offer) { return offer.fabric_attr->prov_name; }

/// Why rondo cannot use it, or null.
const char* objection_to(const fi_info& offer) {
  if (provider_of(offer) == "shm") {
    return "shm cannot leave a node, and would wait for ever on a lock that a dead rank held";
  }
  if (provider_of(offer).starts_with("psm")) {
    return "the psm providers block, and then abort, on a peer that is busy or dead; try verbs or "
           "opx";
  }
  return nullptr;
}

/// Such a provider goes by the kernel's routes, and keeps to the rank's own address.
bool uses_sockets(const fi_info& offer) {
  return std::ranges::any_of(std::array{"tcp", "net", "sockets", "udp"}, [&](const char* name) {
    return provider_of(offer).starts_with(name);
  });
}

/// Neighbouring ranks get the same card, as they are most often on one socket.
const fi_info& card_for(const FabricNeeds& needs, const fi_info& best,
                        const std::vector<const fi_info*>& offers) {
  if (uses_sockets(best)) return best;
  std::map<std::string_view, const fi_info*> cards{{best.domain_attr->name, &best}};
  for (const fi_info* offer : offers) {
    if (provider_of(*offer) == provider_of(best) && offer->addr_format == best.addr_format &&
        std::string_view(offer->fabric_attr->name) == best.fabric_attr->name) {
      cards.emplace(offer->domain_attr->name, offer);
    }
  }
  return *std::next(cards.begin(), std::ssize(cards) * needs.place_on_host / needs.ranks_on_host)
              ->second;
}

}  // namespace

FabricOwned<fi_info> choose_provider(const FabricNeeds& needs) {
  fi_info* first = nullptr;
  const int result =
      libfabric().getinfo(kFabricApi, nullptr, nullptr, 0, provider_hints(needs).get(), &first);
  if (result != -FI_ENODATA) check_fabric(result, "list its providers");
  const FabricOwned<fi_info> offers(first);

  std::vector<const fi_info*> usable;
  const char* advice = "`fi_info -t FI_EP_RDM -c 'FI_MSG|FI_RMA'` lists what there is";
  for (const fi_info* offer = first; offer != nullptr; offer = offer->next) {
    const std::string address = ip_address_of(*offer);
    if (const char* objection = objection_to(*offer)) {
      advice = objection;
    } else if (!address.empty() && is_loopback(address) != is_loopback(needs.host)) {
      advice = "name the fabric's interface in RONDO_INTERFACE";
    } else {
      usable.push_back(offer);
    }
  }
  if (usable.empty()) {
    throw Error(Code::invalid_argument,
                fmt::format("libfabric has no provider of reliable, ordered messages and RMA{} for "
                            "a rank at {}, with FI_PROVIDER {}; {}",
                            needs.spans_hosts ? " between hosts" : "", needs.host,
                            env_text("FI_PROVIDER").value_or("unset"), advice));
  }
  const auto own = std::ranges::find_if(usable, [&](const fi_info* offer) {
    return provider_of(*offer) == provider_of(*usable[0]) && ip_address_of(*offer) == needs.host;
  });
  FabricOwned<fi_info> chosen =
      copy_of_info(&card_for(needs, own != usable.end() ? **own : *usable[0], usable));
  if (needs.spans_hosts && needs.wants_privacy && needs.place_on_host == 0 &&
      uses_sockets(*chosen)) {
    log(LogLevel::warning, [&] {
      return fmt::format(
          "the provider {} does not encrypt; use the transport auto, or set RONDO_ENCRYPT=0",
          provider_of(*chosen));
    });
  }
  chosen->tx_attr->op_flags &= ~FI_DELIVERY_COMPLETE;  // Only writes ask for it.
  return chosen;
}

}  // namespace rondo::detail
