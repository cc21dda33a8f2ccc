#include "fabric/demanding.hpp"

#include <rondo/runtime/error.hpp>
#include <rondo/runtime/task/loop.hpp>

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <array>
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
constexpr std::uint64_t kKeyShift = std::uint64_t{1} << 40U;  // From its keys to those below.
constexpr unsigned char kScribble = 0xa5;

using Address = std::array<char, 64>;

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

struct Registered {
  bool holds(const void* buffer, std::size_t bytes) const {
    const auto* first = static_cast<const char*>(buffer);
    return first >= begin && first + bytes <= begin + size;
  }

  const char* begin;
  std::size_t size;
  std::uint64_t access;
  std::uint64_t key_below;
  const fid* endpoint = nullptr;
  bool enabled = false;
};

struct Posted {
  const fid* endpoint;
  const char* begin;
  std::size_t size;
};

struct Queue {
  std::vector<fi_cq_msg_entry> held;
  void* spoiled = nullptr;
};

struct Opened {
  Address address{};
  fid_av* peers = nullptr;
  std::size_t sends = 0;
};

detail::Libfabric below;
Patched<fi_ops_fabric> fabric_calls;
Patched<fi_ops_domain> domain_calls;
Patched<fi_ops_mr> memory_calls;
Patched<fi_ops> registration_calls;
Patched<fi_ops> endpoint_calls;
Patched<fi_ops_msg> message_calls;
Patched<fi_ops_rma> rma_calls;
Patched<fi_ops_cq> queue_calls;
std::map<const void*, Registered> registrations;  // Each one's descriptor is its own address.
std::map<std::uint64_t, const void*> keys;
std::map<const void*, Posted> posted;  // By their contexts.
std::map<const fid_cq*, Queue> queues;
std::map<const fid*, Opened> endpoints;
std::uint64_t to_spoil = 0;
const detail::Loop* spoiling_rank = nullptr;
unsigned posts = 0;
// The first eight bytes of the first message from one address to another, and all that have come.
std::map<std::pair<Address, Address>, std::string> first_messages;
std::set<std::string> arrived;

void insist(bool holds, const char* rule) {
  if (!holds) detail::fatal(std::string("a rule of the demanding provider is broken: ") + rule);
}

Address address_at(const fid_ep* endpoint, fi_addr_t peer) {
  Address address{};
  std::size_t size = address.size();
  insist(fi_av_lookup(endpoints.at(&endpoint->fid).peers, peer, address.data(), &size) == 0,
         "a peer is in the address vector");
  return address;
}

/// Checks an operation, and has `post` post it unless the caller is to try again.
ssize_t admit(fid_ep* endpoint, const void* buffer, std::size_t size, void* descriptor,
              std::uint64_t access, void* context, auto post) {
  const auto found = registrations.find(descriptor);
  insist(found != registrations.end(), "a buffer has a descriptor");
  const Registered& memory = found->second;
  insist(memory.holds(buffer, size), "a buffer lies in its registration");
  insist(memory.enabled && memory.endpoint == &endpoint->fid, "memory is bound and enabled");
  insist((memory.access & access) != 0, "memory is registered for its use");
  insist(size <= kLongestMessage, "a message is within max_msg_size");
  insist(!posted.contains(context), "a context serves one operation at a time");
  std::size_t& sends = endpoints.at(&endpoint->fid).sends;
  if (++posts % 5 == 0 || (access != FI_RECV && sends == kQueueEntries)) {
    ++demands().refused;
    return -FI_EAGAIN;
  }
  std::memset(context, kScribble, sizeof(fi_context2));
  if (const ssize_t result = post()) return result;
  posted[context] = {&endpoint->fid, static_cast<const char*>(buffer), size};
  sends += access != FI_RECV ? 1 : 0;
  demands().bytes[access] += size;
  return 0;
}

ssize_t send_message(fid_ep* endpoint, const void* buffer, std::size_t size, void* descriptor,
                     fi_addr_t to, void* context) {
  const Address own = endpoints.at(&endpoint->fid).address;
  const Address other = address_at(endpoint, to);
  if (first_messages.try_emplace({own, other}, static_cast<const char*>(buffer), 8).second) {
    const auto back = first_messages.find({other, own});
    insist(back == first_messages.end() || arrived.contains(back->second),
           "the first messages of two peers do not cross");
  }
  return admit(endpoint, buffer, size, descriptor, FI_SEND, context, [&] {
    return message_calls.real.send(endpoint, buffer, size, nullptr, to, context);
  });
}

ssize_t receive_message(fid_ep* endpoint, void* buffer, std::size_t size, void* descriptor,
                        fi_addr_t from, void* context) {
  return admit(endpoint, buffer, size, descriptor, FI_RECV, context, [&] {
    return message_calls.real.recv(endpoint, buffer, size, nullptr, from, context);
  });
}

template <std::uint64_t kAccess>
ssize_t access_remotely(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
  constexpr bool kWrites = kAccess == FI_WRITE;
  insist(message->iov_count == 1 && message->rma_iov_count == 1, "an RMA has one buffer");
  insist(!kWrites || (flags & FI_DELIVERY_COMPLETE) != 0, "a write is done only once delivered");
  fi_rma_iov remote = *message->rma_iov;
  insist(keys.contains(remote.key), "a key is the provider's");
  // The provider below refuses one that has been closed.
  if (const void* handle = keys.at(remote.key)) {
    const Registered& memory = registrations.at(handle);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    insist(memory.holds(reinterpret_cast<void*>(remote.addr), remote.len),
           "a peer's memory is named by its virtual address");
    insist((memory.access & (kWrites ? FI_REMOTE_WRITE : FI_REMOTE_READ)) != 0 && memory.enabled &&
               endpoints.at(memory.endpoint).address == address_at(endpoint, message->addr),
           "a peer's memory is registered for its use, at that endpoint");
    remote = {remote.addr - reinterpret_cast<std::uintptr_t>(memory.begin), remote.len,
              memory.key_below};
  }
  fi_msg_rma plain = *message;
  plain.desc = nullptr;
  plain.rma_iov = &remote;
  const iovec& local = *message->msg_iov;
  return admit(endpoint, local.iov_base, local.iov_len, message->desc[0], kAccess, message->context,
               [&] {
                 return (kWrites ? rma_calls.real.writemsg : rma_calls.real.readmsg)(endpoint,
                                                                                     &plain, flags);
               });
}

/// Nothing is known of one whose endpoint has closed.
void complete(const void* context, std::uint64_t flags) {
  const auto* scratch = static_cast<const unsigned char*>(context);
  insist(std::count(scratch, scratch + sizeof(fi_context2), kScribble) == sizeof(fi_context2),
         "a context is the provider's until its completion");
  const auto operation = posted.extract(context);
  if (!operation) return;
  if ((flags & FI_RECV) != 0) {
    arrived.emplace(operation.mapped().begin, 8);
  } else {
    --endpoints.at(operation.mapped().endpoint).sends;
  }
}

ssize_t read_queue(fid_cq* handle, void* into, std::size_t /*count*/) {
  Queue& queue = queues[handle];
  if (queue.spoiled != nullptr) return -FI_EAVAIL;
  fi_cq_msg_entry entry{};
  ssize_t result = 0;
  while ((result = queue_calls.real.read(handle, &entry, 1)) == 1) queue.held.push_back(entry);
  if (queue.held.empty()) return result;
  entry = queue.held.back();
  queue.held.pop_back();
  if (!queue.held.empty()) ++demands().reordered;
  complete(entry.op_context, entry.flags);
  if ((entry.flags & to_spoil) != 0 && &detail::Loop::current() == spoiling_rank) {
    if (!demands().keeps_spoiling) to_spoil = 0;
    queue.spoiled = entry.op_context;
    ++demands().spoiled;
    return -FI_EAVAIL;
  }
  *static_cast<fi_cq_msg_entry*>(into) = entry;
  return 1;
}

ssize_t read_error(fid_cq* handle, fi_cq_err_entry* entry, std::uint64_t flags) {
  if (void* spoiled = std::exchange(queues[handle].spoiled, nullptr)) {
    *entry = {.op_context = spoiled, .err = FI_EIO};
    return 1;
  }
  const ssize_t result = queue_calls.real.readerr(handle, entry, flags);
  if (result == 1 && entry->op_context != nullptr) complete(entry->op_context, entry->flags);
  return result;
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
                    std::uint64_t offset, std::uint64_t /*key*/, std::uint64_t flags, fid_mr** made,
                    void* context) {
  if (size > demands().largest_registration) return -FI_ENOMEM;
  const std::uint64_t key_below = keys.size() + kKeyShift;
  const int result =
      memory_calls.real.reg(domain, buffer, size, access, offset, key_below, flags, made, context);
  if (result != 0) return result;
  ++demands().registrations[access];
  (*made)->mem_desc = *made;
  (*made)->key = FI_KEY_NOTAVAIL;
  registrations[*made] = {static_cast<const char*>(buffer), size, access, key_below};
  keys[key_below - kKeyShift] = *made;
  fi_ops& calls = registration_calls.replace((*made)->fid.ops);
  calls.bind = [](fid* memory, fid* endpoint, std::uint64_t /*flags*/) {
    registrations.at(memory).endpoint = endpoint;
    return 0;
  };
  calls.control = [](fid* memory, int command, void* /*argument*/) {
    Registered& own = registrations.at(memory);
    insist(command == FI_ENABLE && own.endpoint != nullptr, "memory is bound, and then enabled");
    own.enabled = true;
    reinterpret_cast<fid_mr*>(memory)->key = own.key_below - kKeyShift;
    return 0;
  };
  calls.close = [](fid* memory) {
    keys.at(reinterpret_cast<fid_mr*>(memory)->key) = nullptr;
    registrations.erase(memory);
    return registration_calls.real.close(memory);
  };
  return 0;
}

/// `info` without the modes and the version that the provider below knows nothing of.
detail::FabricOwned<fi_info> for_below(const fi_info* info) {
  detail::FabricOwned<fi_info> copy(below.dupinfo(info));
  copy->mode = 0;
  copy->domain_attr->mr_mode = 0;
  copy->fabric_attr->prov_version = 0;
  return copy;
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context) {
  if (info->ep_attr->type == FI_EP_RDM && demands().has_no_endpoints) return -FI_EMFILE;
  const int result = domain_calls.real.endpoint(domain, for_below(info).get(), made, context);
  // The provider below opens its own connections through this table too.
  if (result != 0 || info->ep_attr->type != FI_EP_RDM) return result;
  fi_ops_msg& messages = message_calls.replace((*made)->msg);
  messages.send = send_message;
  messages.recv = receive_message;
  fi_ops_rma& rma = rma_calls.replace((*made)->rma);
  rma.writemsg = access_remotely<FI_WRITE>;
  rma.readmsg = access_remotely<FI_READ>;
  fi_ops& calls = endpoint_calls.replace((*made)->fid.ops);
  calls.bind = [](fid* endpoint, fid* object, std::uint64_t flags) {
    if (object->fclass == FI_CLASS_AV) {
      auto* peers = reinterpret_cast<fid_av*>(object);
      insist(std::ranges::none_of(endpoints,
                                  [&](const auto& each) { return each.second.peers == peers; }),
             "an address vector serves one endpoint");
      endpoints[endpoint].peers = peers;
    }
    return endpoint_calls.real.bind(endpoint, object, flags);
  };
  calls.control = [](fid* endpoint, int command, void* argument) {
    const int outcome = endpoint_calls.real.control(endpoint, command, argument);
    Address& address = endpoints[endpoint].address;
    std::size_t size = address.size();
    return outcome != 0 ? outcome : fi_getname(endpoint, address.data(), &size);
  };
  calls.close = [](fid* endpoint) {
    const auto is_its = [&](const auto& each) { return each.second.endpoint == endpoint; };
    if (std::ranges::any_of(registrations, is_its)) return -FI_EBUSY;
    std::erase_if(posted, is_its);
    const Address address = endpoints.extract(endpoint).mapped().address;
    std::erase_if(first_messages, [&](const auto& each) {
      return each.first.first == address || each.first.second == address;
    });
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
  fi_fabric_attr any_version = *wanted;
  any_version.prov_version = 0;
  if (const int result = below.fabric(&any_version, made, context)) return result;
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
    // Reads this short arrive whole, so an old provider below may abandon them too.
    offer->fabric_attr->prov_version = FI_VERSION(118, 0);
    offer->tx_attr->size = offer->rx_attr->size = kQueueEntries;
  }
  return 0;
}

}  // namespace

Demands& demands() {
  static Demands current;
  return current;
}

void spoil_next_completion(std::uint64_t kind) {
  to_spoil = kind;
  spoiling_rank = &detail::Loop::current();
}

bool is_within_reach(std::span<const std::byte> buffer) {
  const auto* first = reinterpret_cast<const char*>(buffer.data());
  const auto overlaps = [&](const auto& each) {
    return each.second.begin < first + buffer.size() &&
           first < each.second.begin + each.second.size;
  };
  return std::ranges::any_of(posted, overlaps) ||
         std::ranges::any_of(registrations, [&](const auto& each) {
           return (each.second.access & (FI_REMOTE_READ | FI_REMOTE_WRITE)) != 0 && overlaps(each);
         });
}

std::size_t registered_bytes() {
  std::size_t total = 0;
  for (const auto& [handle, memory] : registrations) total += memory.size;
  return total;
}

detail::Libfabric make_demanding(const detail::Libfabric& real) {
  demands() = {};
  arrived.clear();
  to_spoil = 0;
  below = real;
  detail::Libfabric layered = real;
  layered.getinfo = list_offers;
  layered.fabric = open_fabric;
  return layered;
}

}  // namespace rondo::test
