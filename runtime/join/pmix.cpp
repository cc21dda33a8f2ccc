#include <rondo/runtime/error.hpp>
#include <rondo/runtime/join/pmix.hpp>

#ifdef RONDO_PMIX_FOLDER
#include <rondo/runtime/base/shared_library.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <dlfcn.h>
#include <fmt/core.h>
#include <pmix.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <future>
#include <utility>

namespace rondo::detail {
namespace {

struct FreePmixValue {
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_STRING) std::free(value->data.string);
    std::free(value);
  }
};
using PmixValue = std::unique_ptr<pmix_value_t, FreePmixValue>;

// PMIx's own macros for this call different functions in each version of the library.
pmix_info_t pmix_flag(std::string_view name) {
  pmix_info_t info{};
  name.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = PMIX_BOOL;
  info.value.data.flag = true;
  return info;
}

/// This process's connection to its PMIx server.
class PmixClient {
 public:
  PmixClient() {
    // PMIx_Init leaks a few bytes, for which LeakSanitizer would fail every rank.
    call_if_present("__lsan_disable");
    const pmix_status_t status = init_(&self_, nullptr, 0);
    call_if_present("__lsan_enable");
    check(status, "reach the launcher");
  }
  PmixClient(const PmixClient&) = delete;
  PmixClient& operator=(const PmixClient&) = delete;
  ~PmixClient() {
    if (::getpid() == owner_) finalize_(nullptr, 0);  // A forked child has no PMIx thread.
  }

  int rank() const { return static_cast<int>(self_.rank); }

  /// A number that describes the whole job.
  std::optional<int> count(const char* key) const {
    const PmixValue value = get(PMIX_RANK_WILDCARD, key);
    if (!value || value->type != PMIX_UINT32) return std::nullopt;
    return static_cast<int>(value->data.uint32);
  }

  /// What this machine's server has of `owner`'s, or null. It does not wait for more.
  PmixValue get(pmix_rank_t owner, const char* key) const {
    pmix_proc_t process = self_;
    process.rank = owner;
    const pmix_info_t at_once = pmix_flag(PMIX_IMMEDIATE);
    pmix_value_t* value = nullptr;
    const pmix_status_t status = get_(&process, key, &at_once, 1, &value);
    if (status != PMIX_ERR_NOT_FOUND) check(status, fmt::format("read {}", key));
    return PmixValue(value);
  }

  void put(const std::string& key, std::string text) const {
    pmix_value_t value{};
    value.type = PMIX_STRING;
    value.data.string = text.data();
    check(put_(PMIX_GLOBAL, key.c_str(), &value), "publish the rendezvous");
    check(commit_(), "publish the rendezvous");
  }

  /// Waits for every rank to call it, and brings what they have put to every machine.
  void fence(Duration limit) const {
    using Promise = std::promise<pmix_status_t>;
    static const pmix_info_t collect = pmix_flag(PMIX_COLLECT_DATA);
    auto promise = std::make_unique<Promise>();
    std::future<pmix_status_t> outcome = promise->get_future();
    const auto done = [](pmix_status_t status, void* kept) {
      std::unique_ptr<Promise>(static_cast<Promise*>(kept))->set_value(status);
    };
    const pmix_status_t started = fence_(nullptr, 0, &collect, 1, done, promise.get());
    if (started == PMIX_OPERATION_SUCCEEDED) return;
    check(started, "wait for the other ranks");
    static_cast<void>(promise.release());
    if (limit != forever && outcome.wait_for(limit) == std::future_status::timeout) {
      throw Error(Code::timeout,
                  fmt::format("some rank did not join the job within {}; PMIx does not say which",
                              to_text(limit)),
                  {}, "join");
    }
    check(outcome.get(), "wait for the other ranks");
  }

 private:
  static void call_if_present(const char* name) {
    if (void* symbol = ::dlsym(RTLD_DEFAULT, name)) reinterpret_cast<void (*)()>(symbol)();
  }

  template <class Function>
  Function* find(const char* name) const {
    if (void* symbol = ::dlsym(library_, name)) return reinterpret_cast<Function*>(symbol);
    throw Error(Code::system, fmt::format("libpmix has no function {}", name));
  }

  void check(pmix_status_t status, std::string_view what) const {
    if (status == PMIX_SUCCESS) return;
    throw Error(Code::system, fmt::format("cannot {} through PMIx: {}", what, explain_(status)));
  }

  void* library_ =
      load_library("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL,
                   "the launcher uses PMIx; install it, or add its folder to LD_LIBRARY_PATH",
                   RONDO_PMIX_FOLDER);
  decltype(PMIx_Init)* init_ = find<decltype(PMIx_Init)>("PMIx_Init");
  decltype(PMIx_Finalize)* finalize_ = find<decltype(PMIx_Finalize)>("PMIx_Finalize");
  decltype(PMIx_Get)* get_ = find<decltype(PMIx_Get)>("PMIx_Get");
  decltype(PMIx_Put)* put_ = find<decltype(PMIx_Put)>("PMIx_Put");
  decltype(PMIx_Commit)* commit_ = find<decltype(PMIx_Commit)>("PMIx_Commit");
  decltype(PMIx_Fence_nb)* fence_ = find<decltype(PMIx_Fence_nb)>("PMIx_Fence_nb");
  decltype(PMIx_Error_string)* explain_ = find<decltype(PMIx_Error_string)>("PMIx_Error_string");
  pid_t owner_ = ::getpid();
  pmix_proc_t self_{};
};

/// For one job, in which each rank sets one value, whose key ends in its number. PMIx caches what
/// it has read, so each job of a process has keys of its own.
class PmixStore final : public Store {
 public:
  PmixStore(const PmixClient& client, const Settings& settings)
      : client_(client), timeout_(settings.limits.timeout), spread_(settings.one_machine) {}

  void set(const std::string& key, const std::string& value) override {
    client_.put(key + suffix_, value);
    spread();
  }

  std::optional<std::string> get(const std::string& key) override {
    spread();
    const auto owner = static_cast<pmix_rank_t>(std::stoul(key.substr(key.rfind('/') + 1)));
    const PmixValue value = client_.get(owner, (key + suffix_).c_str());
    if (!value || value->type != PMIX_STRING) return std::nullopt;
    return value->data.string;
  }

 private:
  // One machine does without the fence, so that it is the rendezvous that waits, and names the
  // late.
  void spread() {
    if (!std::exchange(spread_, true)) client_.fence(timeout_);
  }

  static inline std::atomic<int> jobs_;
  const PmixClient& client_;
  std::string suffix_ = fmt::format("/{}", jobs_++);
  Duration timeout_;
  bool spread_;
};

}  // namespace

void join_through_pmix(Settings& settings) {
  static const PmixClient client;
  const std::optional<int> size = client.count(PMIX_JOB_SIZE);
  if (!size) throw Error(Code::system, "the launcher's PMIx does not give the job's size");
  settings.rank = client.rank();
  settings.size = *size;
  settings.one_machine = client.count(PMIX_LOCAL_SIZE) == size;
  if (*size > 1 && settings.alone()) settings.store = std::make_shared<PmixStore>(client, settings);
}

}  // namespace rondo::detail

#else

void rondo::detail::join_through_pmix(Settings& /*settings*/) {
  throw Error(Code::invalid_argument,
              "the launcher uses PMIx, but rondo was built without it; install its headers "
              "(Debian: libpmix-dev) and build again, or use `srun --mpi=none`");
}

#endif
