#include <rondo/runtime/join/store_keys.hpp>
#include <rondo/runtime/net/addresses.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/engine.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

/// Rank 0's entry is "HOST:PORT KEY", and any other's is its key alone.
std::string entry_of(int rank) { return fmt::format("rondo/rank/{}", rank); }

struct Proofs {
  Key of_entry;
  Key of_secret;
};

struct Admission {
  enum class Answer : std::uint8_t { welcome, other_entry, other_secret, other_size };
  Answer answer;
  Key masked_secret;
};

Proofs proofs_of(const std::string& shared, const std::string& secret) {
  return {derive_key(shared, "entry"), derive_key(shared + secret, "secret")};
}

Key masked(Key key, const std::string& shared) {
  const Key mask = derive_key(shared, "mask");
  for (std::size_t i = 0; i < key.size(); ++i) key[i] ^= mask[i];
  return key;
}

/// Gives a permit back when it goes.
struct Turn {
  Semaphore& semaphore;
  ~Turn() { semaphore.give(); }
};

}  // namespace

StoreKeys::StoreKeys(const Settings& settings)
    : settings_(settings),
      private_key_(random_value<Key>()),
      public_key_(public_key_of(private_key_)),
      made_secret_(random_value<Key>()) {}

Task<> StoreKeys::set(std::string key, std::string value) {
  co_await offload([&] { settings_.store->set(key, value); });
}

Task<std::optional<std::string>> StoreKeys::get(std::string key) {
  co_await store_turn_.take("its turn at the store");
  const Turn turn{store_turn_};
  co_return co_await offload([&] { return settings_.store->get(key); });
}

std::string StoreKeys::shared_with(const std::string& public_key) const {
  const std::optional<Key> shared = shared_key(private_key_, public_key);
  return shared ? to_hex(*shared) : "";
}

Task<> StoreKeys::publish_rendezvous(const Endpoint& place) {
  host_key_ = public_key_;
  return set(entry_of(0), fmt::format("{} {}", to_text(place), public_key_));
}

Task<bool> StoreKeys::admit(Connection& connection) {
  using enum Admission::Answer;
  Proofs theirs{};
  co_await connection.socket.read(mutable_bytes_of(theirs));
  const int rank = connection.visit.from;
  std::optional<std::string> entry;
  if (rank == 0) entry = public_key_;
  try {
    if (rank > 0 && rank < settings_.size) entry = co_await get(entry_of(rank));
  } catch (...) {
    // The store's own failure is no fault of this connection's.
    if (!this_task_is_cancelled()) Loop::current().engine().fail(std::current_exception());
    throw;
  }
  const std::string shared = shared_with(entry.value_or(""));
  const Proofs due = proofs_of(shared, settings_.secret);
  Admission admission{other_entry, {}};
  if (!shared.empty() && same_key(theirs.of_entry, due.of_entry)) {
    admission.answer = same_key(theirs.of_secret, due.of_secret) ? welcome : other_secret;
  }
  if (rank >= settings_.size) admission.answer = other_size;
  if (admission.answer == welcome) {
    admission.masked_secret = masked(made_secret_, shared);
  } else {
    log(LogLevel::info,
        [&] { return fmt::format("turned away a process that claims rank {}", rank); });
  }
  co_await connection.socket.write(bytes_of(admission));
  co_return admission.answer == welcome;
}

Task<std::optional<Endpoint>> StoreKeys::find_rendezvous() {
  if (!std::exchange(is_published_, true)) co_await set(entry_of(settings_.rank), public_key_);
  const std::string notice = (co_await get(entry_of(0))).value_or("");
  const std::size_t space = notice.find(' ');
  if (space == std::string::npos) co_return std::nullopt;
  host_key_ = notice.substr(space + 1);
  if (shared_with(host_key_).empty()) co_return std::nullopt;
  co_return parse_endpoint(notice.substr(0, space));
}

Task<bool> StoreKeys::introduce(Socket& socket) {
  using enum Admission::Answer;
  const std::string shared = shared_with(host_key_);
  const Proofs proofs = proofs_of(shared, settings_.secret);
  Admission admission{};
  try {
    co_await socket.write(bytes_of(proofs));
    co_await socket.read(mutable_bytes_of(admission));
  } catch (const Error& error) {
    if (error.code() != Code::rank_lost) throw;
    co_return false;
  }
  if (admission.answer == other_secret || admission.answer == other_size) {
    throw Error(Code::invalid_argument,
                fmt::format("the rendezvous turned this rank away: {}",
                            admission.answer == other_secret ? "RONDO_SECRET differs"
                                                             : "its job has fewer ranks"));
  }
  if (admission.answer == welcome) made_secret_ = masked(admission.masked_secret, shared);
  is_published_ = admission.answer == welcome;  // Another process may have overwritten the entry.
  co_return is_published_;
}

std::string StoreKeys::job_secret() const { return to_hex(made_secret_) + settings_.secret; }

}  // namespace rondo::detail
