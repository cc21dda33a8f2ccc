#include <rondo/runtime/net/tls.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <limits>

namespace rondo::detail {
namespace {

constexpr std::size_t kRecordBytes = SSL3_RT_MAX_PLAIN_LENGTH;
/// What one system call moves.
constexpr std::size_t kBatchBytes = 16 * kRecordBytes;
using Batch = std::array<std::byte, kBatchBytes>;
constexpr auto kMostEarlyBytes = std::numeric_limits<std::uint32_t>::max();

class TlsEnd final : public SocketEnd {
 public:
  static TlsEnd& wrap(Socket& socket, const Key& key, Side side, bool is_one_way) {
    const auto end = std::make_shared<TlsEnd>(std::move(socket), key, side, is_one_way);
    socket = Socket(end);
    return *end;
  }

  TlsEnd(Socket inner, const Key& key, Side side, bool is_one_way)
      : inner_(std::move(inner)),
        key_(key),
        is_one_way_(is_one_way),
        is_mute_(is_one_way && side == Side::acceptor),
        tls_(SSL_new(context()), SSL_free) {
    BIO* pipe = tls_ ? BIO_new(pipe_method()) : nullptr;
    check_openssl(pipe != nullptr, "start a connection");
    BIO_set_data(pipe, this);
    BIO_set_init(pipe, 1);
    SSL_set_bio(tls(), pipe, pipe);
    SSL_set_app_data(tls(), this);
    side == Side::dialler ? SSL_set_connect_state(tls()) : SSL_set_accept_state(tls());
    if (is_one_way) {
      SSL_set_max_early_data(tls(), kMostEarlyBytes);
      SSL_set_recv_max_early_data(tls(), kMostEarlyBytes);
    }
    inner_->on_event = [this] {
      for (const Event event : {Event::readable, Event::writable}) {
        if (expects(event) && !inner_->expects(event)) happened(event);
      }
    };
  }

  Task<> shake_hands() {
    for (;;) {
      is_starved_ = false;
      const bool is_done = SSL_do_handshake(tls()) == 1;
      if (!is_done && !is_starved_) break_off();
      while (!flush()) co_await wait(Event::writable);
      // Without the key, a server could still offer a certificate.
      if (ended || (is_done && SSL_session_reused(tls()) == 0)) Socket::throw_closed();
      if (is_done) co_return;
      while (!fill() && !ended) co_await wait(Event::readable);
    }
  }

  std::size_t read_some(MutableBytes into) override {
    std::size_t total = 0;
    for (bool may_fill = true; !ended && total < into.size();) {
      if (!has_more()) {
        if (!may_fill || !fill()) break;
        may_fill = unread_.size() == kBatchBytes;
      }
      std::size_t count = 0;
      is_starved_ = false;
      const auto read = is_one_way_ ? SSL_read_early_data : SSL_read_ex;
      if (read(tls(), &into[total], into.size() - total, &count) != 1 && !is_starved_) break_off();
      total += count;
    }
    return total;
  }

  /// While part of a batch is not yet the kernel's, its last byte counts as not taken. So, as on
  /// any socket, all has gone once all is taken.
  std::size_t write_some(Bytes first, Bytes second) override {
    const std::size_t all = first.size() + second.size();
    if (all == 0 || !flush()) return 0;
    for (std::size_t taken = std::exchange(owes_byte_, false) ? 1 : 0; taken < all;) {
      const Bytes rest =
          taken < first.size() ? first.subspan(taken) : second.subspan(taken - first.size());
      const std::size_t count = std::min(rest.size(), kRecordBytes);
      if (write_error || !seal(rest.first(count))) break;
      taken += count;
      owes_byte_ = (taken == all || out_.size() >= kBatchBytes) && !flush();
      if (owes_byte_) return taken - 1;
    }
    return all;
  }

  void trim() override {
    if (out_.empty()) out_.shrink_to_fit();
    if (unread_.empty()) in_.reset();
  }
  bool is_readable() const noexcept override { return has_more() || inner_->is_readable(); }
  bool acknowledged() const override { return out_.empty() && inner_->acknowledged(); }

  Socket try_accept() override { return {}; }
  Endpoint local_endpoint() const override { return inner_->local_endpoint(); }
  Endpoint remote_endpoint() const override { return inner_->remote_endpoint(); }
  Duration round_trip() const override { return inner_->round_trip(); }
  void shut_down() noexcept override { inner_->shut_down(); }
  void keep_alive(Duration limit) override { inner_->keep_alive(limit); }

  std::uint32_t records_a_key = std::numeric_limits<std::uint32_t>::max();

 private:
  static SSL_CTX* context();
  static const BIO_METHOD* pipe_method();
  static SSL_SESSION* make_session(SSL* tls);
  SSL* tls() const noexcept { return tls_.get(); }

  /// Whether a read may give bytes that the kernel no longer knows of.
  bool has_more() const noexcept { return ended || !unread_.empty() || SSL_pending(tls()) > 0; }

  /// OpenSSL can read ahead by itself, but would move all that it has for each record.
  bool fill() {
    if (!in_) in_ = std::make_unique_for_overwrite<Batch>();
    unread_ = Bytes(*in_).first(inner_->read_some(*in_));
    if (inner_->ended) ended = inner_->ended;
    return !unread_.empty();
  }

  void break_off() {
    const std::string reason = openssl_reason();
    log(LogLevel::info,
        [&] { return fmt::format("TLS with {} failed: {}", to_text(remote_endpoint()), reason); });
    flush();  // OpenSSL's alert, by which the other end learns the cause.
    ended = write_error = std::error_code(EBADMSG, std::system_category());
  }

  bool seal(Bytes record) {
    if (++records_ % records_a_key == 0) SSL_key_update(tls(), SSL_KEY_UPDATE_NOT_REQUESTED);
    std::size_t count = 0;
    const auto write = is_one_way_ ? SSL_write_early_data : SSL_write_ex;
    if (write(tls(), record.data(), record.size(), &count) == 1) return true;
    break_off();
    return false;
  }

  /// True if nothing is left to send.
  bool flush() {
    if (out_.empty()) return true;
    sent_ += is_mute_ ? out_.size() : inner_.write_some(Bytes(out_).subspan(sent_));
    if (inner_->write_error) write_error = inner_->write_error;
    if (sent_ < out_.size()) return false;
    out_.clear();
    sent_ = 0;
    return true;
  }

  void watch(Event event) override {
    if (event == Event::readable && has_more()) return reminder_.arm_in(Duration());
    inner_->expect(event);
  }

  void close() noexcept override {
    reminder_.disarm();
    inner_->on_event = nullptr;
    inner_ = Socket();
  }

  Socket inner_;
  Key key_;
  bool is_one_way_;
  bool is_mute_;  // The other end does not read, and would take an answer for a refusal.
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_;
  std::vector<std::byte> out_;
  std::size_t sent_ = 0;
  std::uint64_t records_ = 0;
  bool owes_byte_ = false;
  std::unique_ptr<Batch> in_;
  Bytes unread_;  // Of that.
  // OpenSSL has asked for more, and got none. SSL_want_read will not do: it holds after an alert.
  bool is_starved_ = false;
  TimerFor<std::function<void()>> reminder_{[this] { happened(Event::readable); }};
};

/// Between OpenSSL and the socket beneath. It takes all that is written.
const BIO_METHOD* TlsEnd::pipe_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "rondo");
    check_openssl(made != nullptr, "make a BIO");
    BIO_meth_set_write_ex(made, [](BIO* pipe, const char* data, size_t size, size_t* count) {
      std::vector<std::byte>& out = static_cast<TlsEnd*>(BIO_get_data(pipe))->out_;
      const Bytes bytes = std::as_bytes(std::span(data, *count = size));
      out.insert(out.end(), bytes.begin(), bytes.end());
      return 1;
    });
    BIO_meth_set_read_ex(made, [](BIO* pipe, char* data, size_t size, size_t* count) {
      TlsEnd& end = *static_cast<TlsEnd*>(BIO_get_data(pipe));
      *count = std::min(size, end.unread_.size());
      std::copy_n(end.unread_.data(), *count, reinterpret_cast<std::byte*>(data));
      end.unread_ = end.unread_.subspan(*count);
      end.is_starved_ = *count == 0;
      BIO_set_retry_read(pipe);
      return *count > 0 ? 1 : 0;
    });
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

/// The form in which OpenSSL takes a pre-shared key.
SSL_SESSION* TlsEnd::make_session(SSL* tls) {
  constexpr std::array<unsigned char, 2> kAes128Gcm{0x13, 0x01};
  const Key& key = static_cast<TlsEnd*>(SSL_get_app_data(tls))->key_;
  SSL_SESSION* session = SSL_SESSION_new();
  if (session == nullptr) return nullptr;
  SSL_SESSION_set1_master_key(session, key.data(), key.size());
  SSL_SESSION_set_cipher(session, SSL_CIPHER_find(tls, kAes128Gcm.data()));
  SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION);
  SSL_SESSION_set_max_early_data(session, SSL_get_max_early_data(tls));
  return session;
}

SSL_CTX* TlsEnd::context() {
  static SSL_CTX* const shared = [] {
    SSL_CTX* made = SSL_CTX_new(TLS_method());
    check_openssl(made != nullptr && SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION) == 1 &&
                      SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256") == 1,
                  "start TLS 1.3");
    SSL_CTX_set_num_tickets(made, 0);
    SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(made, SSL_OP_NO_ANTI_REPLAY);
    SSL_CTX_set_psk_use_session_callback(
        made, [](SSL* tls, const EVP_MD*, const unsigned char** name, size_t* length,
                 SSL_SESSION** session) {
          static constexpr unsigned char kName = 'r';
          *name = &kName;
          *length = sizeof kName;
          return (*session = make_session(tls)) != nullptr ? 1 : 0;
        });
    SSL_CTX_set_psk_find_session_callback(
        made, [](SSL* tls, const unsigned char*, size_t, SSL_SESSION** session) {
          return (*session = make_session(tls)) != nullptr ? 1 : 0;
        });
    return made;
  }();
  return shared;
}

}  // namespace

Task<> encrypt(Socket& socket, Key key, Side side, std::uint32_t records_a_key) {
  TlsEnd& end = TlsEnd::wrap(socket, key, side, false);
  end.records_a_key = records_a_key;
  return end.shake_hands();
}

void encrypt_one_way(Socket& socket, const Key& key, Side side) {
  TlsEnd::wrap(socket, key, side, true);
}

}  // namespace rondo::detail
