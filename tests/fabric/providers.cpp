#include "fabric/providers.hpp"

#include <rondo/runtime/net/fabric/library.hpp>

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

#include "fabric/demanding.hpp"

namespace rondo::test {
namespace {

using detail::Libfabric;

std::string chosen;

const Libfabric& real_libfabric() {
  static const Libfabric real = [] {
    // libfabric reads these once. The suites open thousands of endpoints, and ofi_rxm's defaults
    // make each fill large pools and look for new connections only every 10 ms.
    ::unsetenv("FI_PROVIDER");
    ::setenv("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "100", 0);
    ::setenv("FI_OFI_RXM_MSG_RX_SIZE", "16", 0);
    return detail::libfabric();
  }();
  return real;
}

std::uint32_t loaded_version() {
  void* library = ::dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<decltype(&fi_version)>(::dlsym(library, "fi_version"))();
}

int getinfo_of_chosen(std::uint32_t version, const char* node, const char* service,
                      std::uint64_t flags, const fi_info* hints, fi_info** offers) {
  const detail::FabricOwned<fi_info> named(real_libfabric().dupinfo(hints));
  named->fabric_attr->prov_name = ::strdup(chosen.c_str());
  return real_libfabric().getinfo(version, node, service, flags, named.get(), offers);
}

}  // namespace

std::vector<std::string> fabric_providers() { return {"tcp;ofi_rxm", "net", "demanding"}; }

void use_provider(const std::string& name) {
  Libfabric library = real_libfabric();
  library.getinfo = getinfo_of_chosen;
  chosen = name == "demanding" ? "net" : name;
  if (chosen == "net" && loaded_version() >= FI_VERSION(1, 18)) chosen = "tcp";  // Its new name.
  detail::libfabric() = name == "demanding" ? make_demanding(library) : library;
}

const std::string& provider_in_use() { return chosen; }

}  // namespace rondo::test
