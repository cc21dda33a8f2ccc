#include "fabric/demanding.hpp"

#include <rondo/runtime/error.hpp>

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace rondo::test {
namespace {

constexpr int kMemoryModes =
    FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR;
constexpr std::size_t kLongestMessage = 8191;
constexpr std::size_t kQueueEntries = 24;
constexpr std::uint64_t kTagBits = 0xffff'ffff'ffff;
constexpr unsigned char kScribble = 0xa5;

/// One of the provider's tables of functions, and the copy that its objects get instead.
template <class Table>
struct Patched {
  Table real;
  Table own;

  Table& replace(Table*& table) {
    real = own = *table;
    table = &own;
    return own;
  }
};

struct Registration {
  const char* begin;
  std::size_t size;
  const fid* endpoint = nullptr;
  bool enabled = false;
};

struct Queue {
  std::vector<fi_cq_msg_entry> held;
  std::uint64_t to_spoil = 0;
  void* spoiled = nullptr;
};

/// Who has sent to whom. An endpoint is known to its peers by the tags that it receives on.
struct Traffic {
  std::map<std::uint64_t, const fid_ep*> receiver_of;
  std::map<const void*, std::uint64_t> tag_of_context;
  std::map<std::pair<const fid_ep*, const fid_ep*>, std::uint64_t> tried;  // From, to.
  std::set<std::uint64_t> arrived;

  /// Whether a send would cross the peer's first, which is still on its way.
  bool crosses(const fid_ep* from, std::uint64_t tag) {
    const auto to = receiver_of.find(tag);
    if (to == receiver_of.end() || to->second == from) return false;
    if (!tried.try_emplace({from, to->second}, tag).second) return false;
    const auto back = tried.find({to->second, from});
    return back != tried.end() && !arrived.contains(back->second);
  }

  void forget(const fid* endpoint) {
    const auto is_it = [&](const fid_ep* each) {
      return static_cast<const void*>(each) == endpoint;
    };
    std::erase_if(receiver_of, [&](const auto& each) { return is_it(each.second); });
    std::erase_if(tried, [&](const auto& each) {
      return is_it(each.first.first) || is_it(each.first.second);
    });
  }
};

detail::Libfabric below;
Patched<fi_ops_fabric> fabric_calls;
Patched<fi_ops_domain> domain_calls;
Patched<fi_ops_mr> memory_calls;
Patched<fi_ops> registration_calls;
Patched<fi_ops> endpoint_calls;
Patched<fi_ops_tagged> tagged_calls;
Patched<fi_ops_cq> queue_calls;
std::map<const void*, Registration> registrations;  // Each one's descriptor is its own address.
std::map<const fid_cq*, Queue> queues;
const fid_cq* last_read = nullptr;  // A rank polls before it runs its tasks.
unsigned posts = 0;
Traffic traffic;

void insist(bool holds, const char* rule) {
  if (!holds) detail::fatal(std::string("a rule of the demanding provider is broken: ") + rule);
}

/// False if the caller is to try again.
bool admit(fid_ep* endpoint, const void* buffer, std::size_t size, void* descriptor,
           std::uint64_t tag, void* context) {
  const auto found = registrations.find(descriptor);
  insist(found != registrations.end(), "a buffer has a descriptor");
  const Registration& memory = found->second;
  const auto* begin = static_cast<const char*>(buffer);
  insist(begin >= memory.begin && begin + size <= memory.begin + memory.size,
         "a buffer lies in its registration");
  insist(memory.enabled && memory.endpoint == &endpoint->fid, "memory is bound and enabled");
  insist(size <= kLongestMessage, "a message is within max_msg_size");
  insist((tag & ~kTagBits) == 0, "a tag is within mem_tag_format");
  if (++posts % 5 == 0) {
    ++demands().refused;
    return false;
  }
  std::memset(context, kScribble, sizeof(fi_context2));
  return true;
}

ssize_t send_tagged(fid_ep* endpoint, const void* buffer, std::size_t size, void* descriptor,
                    fi_addr_t to, std::uint64_t tag, void* context) {
  insist(!traffic.crosses(endpoint, tag), "the first messages of two peers do not cross");
  if (!admit(endpoint, buffer, size, descriptor, tag, context)) return -FI_EAGAIN;
  return tagged_calls.real.send(endpoint, buffer, size, nullptr, to, tag, context);
}

ssize_t receive_tagged(fid_ep* endpoint, void* buffer, std::size_t size, void* descriptor,
                       fi_addr_t from, std::uint64_t tag, std::uint64_t ignore, void* context) {
  traffic.receiver_of[tag] = endpoint;
  traffic.tag_of_context[context] = tag;
  if (!admit(endpoint, buffer, size, descriptor, tag, context)) return -FI_EAGAIN;
  return tagged_calls.real.recv(endpoint, buffer, size, nullptr, from, tag, ignore, context);
}

ssize_t read_queue(fid_cq* handle, void* into, std::size_t /*count*/) {
  last_read = handle;
  Queue& queue = queues[handle];
  if (queue.spoiled != nullptr) return -FI_EAVAIL;
  fi_cq_msg_entry entry{};
  ssize_t result = 0;
  while ((result = queue_calls.real.read(handle, &entry, 1)) == 1) queue.held.push_back(entry);
  if (queue.held.empty()) return result;
  entry = queue.held.back();
  queue.held.pop_back();
  if (!queue.held.empty()) ++demands().reordered;
  const auto* context = static_cast<const unsigned char*>(entry.op_context);
  insist(std::count(context, context + sizeof(fi_context2), kScribble) == sizeof(fi_context2),
         "a context is the provider's until its completion");
  if ((entry.flags & FI_RECV) != 0) traffic.arrived.insert(traffic.tag_of_context.at(context));
  if ((entry.flags & queue.to_spoil) != 0) {
    queue.to_spoil = 0;
    queue.spoiled = entry.op_context;
    return -FI_EAVAIL;
  }
  *static_cast<fi_cq_msg_entry*>(into) = entry;
  return 1;
}

ssize_t read_error(fid_cq* handle, fi_cq_err_entry* entry, std::uint64_t flags) {
  void* spoiled = std::exchange(queues[handle].spoiled, nullptr);
  if (spoiled == nullptr) return queue_calls.real.readerr(handle, entry, flags);
  *entry = {.op_context = spoiled, .err = FI_EIO};
  return 1;
}

int open_queue(fid_domain* domain, fi_cq_attr* wanted, fid_cq** made, void* context) {
  if (wanted->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
  if (const int result = domain_calls.real.cq_open(domain, wanted, made, context)) return result;
  queues[*made] = {};
  fi_ops_cq& calls = queue_calls.replace((*made)->ops);
  calls.read = read_queue;
  calls.readerr = read_error;
  return 0;
}

int register_memory(fid* domain, const void* buffer, std::size_t size, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** made,
                    void* context) {
  const int result =
      memory_calls.real.reg(domain, buffer, size, access, offset, key, flags, made, context);
  if (result != 0) return result;
  (*made)->mem_desc = *made;
  registrations[*made] = {static_cast<const char*>(buffer), size};
  fi_ops& calls = registration_calls.replace((*made)->fid.ops);
  calls.bind = [](fid* memory, fid* endpoint, std::uint64_t /*flags*/) {
    registrations.at(memory).endpoint = endpoint;
    return 0;
  };
  calls.control = [](fid* memory, int command, void* /*argument*/) {
    Registration& own = registrations.at(memory);
    insist(command == FI_ENABLE && own.endpoint != nullptr, "memory is bound, and then enabled");
    own.enabled = true;
    return 0;
  };
  calls.close = [](fid* memory) {
    registrations.erase(memory);
    return registration_calls.real.close(memory);
  };
  return 0;
}

/// `info` without the modes that the provider below knows nothing of.
detail::FabricOwned<fi_info> for_below(const fi_info* info) {
  detail::FabricOwned<fi_info> copy(below.dupinfo(info));
  copy->mode = 0;
  copy->domain_attr->mr_mode = 0;
  return copy;
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context) {
  const int result = domain_calls.real.endpoint(domain, for_below(info).get(), made, context);
  // The provider below opens its own connections through this table too.
  if (result != 0 || info->ep_attr->type != FI_EP_RDM) return result;
  fi_ops_tagged& calls = tagged_calls.replace((*made)->tagged);
  calls.send = send_tagged;
  calls.recv = receive_tagged;
  endpoint_calls.replace((*made)->fid.ops).close = [](fid* endpoint) {
    const auto is_bound = [&](const auto& each) { return each.second.endpoint == endpoint; };
    if (std::ranges::any_of(registrations, is_bound)) return -FI_EBUSY;
    traffic.forget(endpoint);
    return endpoint_calls.real.close(endpoint);
  };
  return 0;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** made, void* context) {
  const int result = fabric_calls.real.domain(fabric, for_below(info).get(), made, context);
  if (result != 0) return result;
  fi_ops_domain& calls = domain_calls.replace((*made)->ops);
  calls.cq_open = open_queue;
  calls.endpoint = open_endpoint;
  memory_calls.replace((*made)->mr).reg = register_memory;
  return 0;
}

int open_fabric(fi_fabric_attr* wanted, fid_fabric** made, void* context) {
  if (const int result = below.fabric(wanted, made, context)) return result;
  fabric_calls.replace((*made)->ops).domain = open_domain;
  return 0;
}

int list_offers(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
                const fi_info* hints, fi_info** offers) {
  const bool accepted = (hints->mode & FI_CONTEXT2) != 0 &&
                        (hints->domain_attr->mr_mode & kMemoryModes) == kMemoryModes;
  if (!accepted) return -FI_ENODATA;
  if (const int result = below.getinfo(version, node, service, flags, hints, offers)) return result;
  for (fi_info* offer = *offers; offer != nullptr; offer = offer->next) {
    offer->mode = FI_CONTEXT2;
    offer->domain_attr->mr_mode = kMemoryModes;
    offer->ep_attr->max_msg_size = kLongestMessage;
    offer->ep_attr->mem_tag_format = kTagBits;
    offer->tx_attr->size = offer->rx_attr->size = kQueueEntries;
  }
  return 0;
}

}  // namespace

Demands& demands() {
  static Demands current;
  return current;
}

void spoil_next_completion(std::uint64_t kind) { queues.at(last_read).to_spoil = kind; }

detail::Libfabric make_demanding(const detail::Libfabric& real) {
  demands() = {};
  traffic = {};
  below = real;
  detail::Libfabric layered = real;
  layered.getinfo = list_offers;
  layered.fabric = open_fabric;
  return layered;
}

}  // namespace rondo::test
