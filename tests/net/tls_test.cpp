#include <rondo/runtime/net/tls.hpp>
#include <rondo/runtime/runtime.hpp>
#include <rondo/runtime/simulate.hpp>

#include <random>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using detail::Bytes;
using detail::Side;
using detail::Socket;

struct Pipe {
  std::vector<std::byte> bytes;
  std::size_t read = 0;
  std::size_t spoil_at = std::numeric_limits<std::size_t>::max();
  bool is_closed = false;
};

/// It moves as much as it likes, often nothing.
class FickleEnd final : public detail::SocketEnd {
 public:
  FickleEnd(Pipe& in, Pipe& out) : in_(in), out_(out) {}

  std::size_t read_some(detail::MutableBytes into) override {
    const std::size_t count = std::min({into.size(), in_.bytes.size() - in_.read, some()});
    for (std::byte& byte : into.first(count)) {
      byte = in_.bytes[in_.read] ^ static_cast<std::byte>(in_.read == in_.spoil_at);
      ++in_.read;
    }
    if (count == 0 && in_.is_closed && !is_readable())
      ended = std::error_code(EPIPE, std::system_category());
    return count;
  }
  std::size_t write_some(Bytes first, Bytes /*second*/) override {
    first = first.first(std::min(first.size(), some()));
    out_.bytes.insert(out_.bytes.end(), first.begin(), first.end());
    return first.size();
  }
  bool is_readable() const noexcept override { return in_.read < in_.bytes.size(); }
  bool acknowledged() const override { return true; }
  Socket try_accept() override { return {}; }
  detail::Endpoint local_endpoint() const override { return {}; }
  detail::Endpoint remote_endpoint() const override { return {}; }
  void shut_down() noexcept override {}
  void keep_alive(Duration /*limit*/) override {}

 private:
  static std::size_t some() { return this_rank().random() % (1U << this_rank().random() % 19); }
  void watch(Event /*event*/) override { timer_.arm_in(std::chrono::microseconds(1)); }
  void close() noexcept override {
    out_.is_closed = true;
    timer_.disarm();
  }

  Pipe& in_;
  Pipe& out_;
  detail::TimerFor<std::function<void()>> timer_{[this] {
    happened(Event::readable);
    happened(Event::writable);
  }};
};

/// A dialler that writes the text and hangs up, and an acceptor that reads it in small pieces.
struct Call {
  Task<> dial() {
    Socket socket(std::make_shared<FickleEnd>(back, there));
    if (is_one_way) encrypt_one_way(socket, dialler_key, Side::dialler);
    if (!is_one_way) co_await encrypt(socket, dialler_key, Side::dialler, 3);
    co_await socket.write(std::as_bytes(std::span(text)));
  }
  Task<> accept() {
    Socket socket(std::make_shared<FickleEnd>(there, back));
    if (is_one_way) encrypt_one_way(socket, detail::Key{1}, Side::acceptor);
    if (!is_one_way) co_await encrypt(socket, detail::Key{1}, Side::acceptor);
    for (std::array<char, 1000> piece{}; !socket->ended;) {
      co_await socket->wait(Socket::Event::readable);
      heard.append(piece.data(), socket->read_some(detail::mutable_bytes_of(piece)));
    }
  }
  void run(std::uint64_t seed) {
    simulate({.ranks = 1, .seed = seed}, [this](Rank&) -> Task<> {
      // A changed length can leave both waiting for more.
      const auto both = [this]() -> Task<> {
        std::ignore = co_await when_all(attempt(dial()), attempt(accept()));
      };
      const Result<> outcome = co_await attempt(timeout(std::chrono::milliseconds(20), both()));
      has_ended = static_cast<bool>(outcome);
    });
  }

  bool is_one_way;
  std::string text;
  detail::Key dialler_key{1};
  Pipe there;
  Pipe back;
  std::string heard;
  bool has_ended = false;
};

std::string counted_text(std::size_t size) {
  std::string text;
  for (int i = 0; text.size() < size; ++i) text += "word" + std::to_string(i);
  return text;
}

TEST_CASE("encrypted bytes arrive whole through short reads and writes, and changes of key") {
  const bool is_one_way = GENERATE(false, true);
  for (std::uint64_t seed = 0; seed < 19; ++seed) {
    CAPTURE(is_one_way, seed);
    Call call{is_one_way, counted_text(1U << seed)};
    call.run(seed);
    CHECK((call.heard == call.text));
    CHECK(std::ranges::search(call.there.bytes, std::as_bytes(std::span("word0", 5))).empty());
    CHECK(call.back.bytes.empty() == is_one_way);
  }
}

TEST_CASE("nothing wrong is read, whichever byte is changed") {
  const bool is_one_way = GENERATE(false, true);
  std::mt19937 random(1);
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Call call{is_one_way, counted_text(40'000)};
    const std::size_t place = call.there.spoil_at = 3 + random() % (seed % 2 == 0 ? 500 : 39'000);
    CAPTURE(is_one_way, place);
    call.run(seed);
    CHECK(call.text.starts_with(call.heard));
    CHECK((place < 500 || call.heard.size() <= place));
  }
}

TEST_CASE("a dialler with another key is refused, and nothing is read") {
  Call call{GENERATE(false, true), counted_text(100), detail::Key{2}};
  call.run(GENERATE(0, 1, 2, 3));
  CHECK(call.heard.empty());
  CHECK(call.has_ended);
}

TEST_CASE("keys and proofs match the test vectors of their standards") {
  // RFC 4231, case 2. HMAC pads a short key with zeros.
  const std::string_view rest = "hat do ya want for nothing?";
  CHECK(detail::to_hex(detail::sign({'J', 'e', 'f', 'e'}, 'w', std::as_bytes(std::span(rest)))) ==
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  // RFC 7748, 5.2: one iteration, of 9 with 9.
  const std::string product = "422c8e7a6227d7bca1350b3e2bb7279f7897b87bb6854b783c60e80311ae3079";
  CHECK(detail::public_key_of({9}) == product);
  CHECK(detail::to_hex(detail::shared_key({9}, detail::to_hex({9})).value_or(detail::Key())) ==
        product);
  for (const std::string& junk : {std::string("09"), std::string(64, 'x'), detail::to_hex({})}) {
    CHECK(!detail::shared_key({9}, junk));
  }
}

}  // namespace
}  // namespace rondo::test
