#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/join/detection.hpp>
#include <rondo/runtime/join/job_file.hpp>
#include <rondo/runtime/join/settings.hpp>
#include <rondo/runtime/net/peer_info.hpp>

#include <fmt/core.h>

#include <map>
#include <mutex>

namespace rondo {
namespace {

class MemoryStore final : public Store {
 public:
  void set(const std::string& key, const std::string& value) override {
    const std::scoped_lock lock(mutex_);
    values_[key] = value;
  }
  std::optional<std::string> get(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
};

}  // namespace

std::vector<Options> local_job(int ranks, const Options& shared) {
  if (ranks < 1) throw Error(Code::invalid_argument, "a job needs at least one rank");
  std::vector<Options> all(ranks, shared);
  const auto store = std::make_shared<MemoryStore>();
  for (int rank = 0; rank < ranks; ++rank) {
    all[rank].rank = rank;
    all[rank].size = ranks;
    all[rank].store = store;
    all[rank].interface = "127.0.0.1";
  }
  return all;
}

namespace detail {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw Error(Code::invalid_argument, why); }

}  // namespace

Settings settings_from_environment() {
  Settings settings;
  settings.secret = env_text("RONDO_SECRET").value_or("");
  settings.insecure = env_number("RONDO_INSECURE", 1) == 1U;
  settings.encrypt = env_number("RONDO_ENCRYPT", 1) != 0U;
  settings.interface = env_text("RONDO_INTERFACE").value_or("");
  settings.port = static_cast<std::uint16_t>(env_number("RONDO_PORT", 65'535).value_or(0));
  settings.node = env_text("RONDO_NODE").value_or("");
  settings.trace = env_text("RONDO_TRACE").value_or("");
  settings.transport =
      static_cast<Transport>(env_choice("RONDO_TRANSPORT", kTransportNames).value_or(0));
  settings.host_timeout = env_seconds("RONDO_HOST_TIMEOUT").value_or(settings.host_timeout);
  Limits& limits = settings.limits;
  limits.timeout = env_seconds("RONDO_TIMEOUT").value_or(limits.timeout);
  limits.largest_message =
      env_number("RONDO_MAX_MESSAGE", std::uint64_t{1} << 62U).value_or(limits.largest_message);
  return settings;
}

Settings settle(const Options& options) {
  Settings settings = settings_from_environment();
  settings.rendezvous = options.rendezvous;
  settings.store = options.store;
  if (!options.secret.empty()) settings.secret = options.secret;
  if (!options.interface.empty()) settings.interface = options.interface;
  if (!options.node.empty()) settings.node = options.node;
  settings.port = options.port.value_or(settings.port);
  settings.transport = options.transport.value_or(settings.transport);
  settings.encrypt = options.encrypt.value_or(settings.encrypt);
  settings.host_timeout = options.host_timeout.value_or(settings.host_timeout);
  settings.limits.timeout = options.timeout.value_or(settings.limits.timeout);

  if (options.rank.has_value() != options.size.has_value()) {
    refuse("the options need both a rank and a size, or neither");
  }
  if (options.store && !options.rendezvous.empty()) {
    refuse("the options name both a store and a rendezvous; a job meets in one way");
  }
  const std::string join =
      options.rank || !options.join.empty() ? options.join : env_text("RONDO_JOIN").value_or("");
  // The ranks that some launcher starts in order to join must not begin a job of their own.
  const bool may_begin = options.rank || (options.join.empty() && env_text("RONDO_RENDEZVOUS"));
  if (!join.empty() && !may_begin) {
    settings.rank = -1;
    settings.launcher = env_text("RONDO_LAUNCHER").value_or("");
    settings.join = find_job(join, settings.secret, settings.insecure);
    return settings;
  }
  if (options.rank && options.size) {
    settings.rank = *options.rank;
    settings.size = *options.size;
  } else {
    find_launcher(settings);
  }
  if (settings.rank < 0 || settings.rank >= settings.size || settings.size > kLargestJob) {
    refuse(fmt::format("there is no rank {} in a job of {}", settings.rank, settings.size));
  }
  if (settings.size > 1 && settings.alone()) {
    refuse(
        fmt::format("this is rank {} of {}, but nothing says where to meet the others; set "
                    "RONDO_RENDEZVOUS to HOST:PORT on rank 0's host, or MASTER_ADDR and "
                    "MASTER_PORT",
                    settings.rank, settings.size));
  }
  if (join.empty()) return settings;
  if (settings.rendezvous.empty())
    refuse("to begin a job or else join it, a rank needs a rendezvous");
  settings.join = find_job(join, settings.secret, settings.insecure);
  return settings;
}

}  // namespace detail
}  // namespace rondo
