#include <rondo/runtime/base/descriptor.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <list>
#include <random>

#include "job.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace {

using detail::Descriptor;
using namespace std::string_literals;

Descriptor call_port(std::uint16_t port) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket");
  const sockaddr_in address = loopback_address(port);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    detail::throw_errno("connect");
  }
  return socket;
}

/// Up to `count` bytes, or fewer if the other side hangs up.
std::string take_bytes(const Descriptor& socket, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(0, ::recv(socket.get(), bytes.data(), count, MSG_WAITALL)));
  return bytes;
}

/// All that comes back before the other side hangs up.
std::string answer_to(std::uint16_t port, const std::string& bytes) {
  const Descriptor socket = call_port(port);
  ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return take_bytes(socket, 4096);
}

constexpr std::size_t kPreambleBytes = 16;
constexpr std::size_t kHelloBytes = 72;
constexpr std::size_t kChallengeBytes = 64;

/// Gives the silent connections, which stay open.
std::list<Descriptor> pester(std::uint16_t port) {
  std::mt19937 random(port);
  std::string noise(5000, '\0');
  for (char& byte : noise) byte = static_cast<char>(random());
  CHECK(answer_to(port, noise).empty());
  CHECK(answer_to(port, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").empty());

  const std::string magic = "rondo\r\n\0"s;
  const std::string refusal = answer_to(port, magic + "\x63\0\0\0\0\0\0\0"s);
  REQUIRE(refusal.size() == kPreambleBytes);
  CHECK(refusal[12] == 1);  // Another version.
  const std::string own_version = refusal.substr(0, 12) + std::string(4, '\0');
  CHECK(answer_to(port, own_version + noise.substr(0, kHelloBytes - kPreambleBytes)).at(12) ==
        2);  // Another job.

  std::list<Descriptor> silent;
  for (int i = 0; i < 300; ++i) silent.push_back(call_port(port));
  return silent;
}

void check_job_succeeds(ScenarioJob& job) {
  for (int rank = 0; rank < job.size(); ++rank) {
    const Finished finished = job[rank].wait();
    INFO(finished.err);
    CHECK(finished.code == 0);
  }
}

void wait_for_rendezvous(ScenarioJob& job) {
  REQUIRE(eventually([&] {
    const std::vector<Listener> listeners = tcp_listeners_of(job[0].id());
    return std::ranges::count(listeners, job.port(), &Listener::port) == 1;
  }));
}

TEST_CASE("a job on one machine listens on loopback only") {
  const Environment transport = GENERATE(from_range(real_transports()));
  CAPTURE(transport);
  const TemporaryFolder files;
  ScenarioJob job(2, {"hold", files / "go"}, transport);
  job.start_all();
  job.wait_until_ready();
  for (const int rank : {0, 1}) {
    const std::vector<Listener> listeners = tcp_listeners_of(job[rank].id());
    CHECK_FALSE(listeners.empty());
    CHECK(std::ranges::all_of(listeners, &Listener::on_loopback));
  }
  std::ofstream(files / "go").put('!');
  check_job_succeeds(job);
}

TEST_CASE(
    "strangers at the rendezvous and at a rank's own port are turned away, and the job goes on") {
  const TemporaryFolder files;
  ScenarioJob job(2, {"hold", files / "go"}, {{"RONDO_TRANSPORT", "tcp"}});
  job.start(0);
  wait_for_rendezvous(job);
  const std::list<Descriptor> at_rendezvous = pester(job.port());
  job.start(1);
  job.wait_until_ready();
  const std::list<Descriptor> at_first = pester(tcp_listeners_of(job[0].id()).at(0).port);
  const std::list<Descriptor> at_second = pester(tcp_listeners_of(job[1].id()).at(0).port);
  std::ofstream(files / "go").put('!');
  check_job_succeeds(job);
}

TEST_CASE("a rank of another job, or a second one of the same number, is told why it cannot join") {
  ScenarioJob job(3, {"sum"});
  job.start(0);
  CHECK_THAT(job.process(1, {}, {{"RONDO_SECRET", "of another job"}})->wait().err,
             contains("it belongs to another job, or RONDO_SECRET differs"));
  CHECK_THAT(job.process(1, {}, {{"RONDO_SIZE", "4"}})->wait().err,
             contains("this is rank 1 of 4, but the job at the rendezvous has 3 ranks"));

  std::array twins{job.process(1), job.process(1)};
  REQUIRE(eventually([&] { return !is_alive(twins[0]->id()) || !is_alive(twins[1]->id()); }));
  if (is_alive(twins[0]->id())) std::swap(twins[0], twins[1]);
  CHECK_THAT(twins[0]->wait().err,
             contains("another process has already joined this job as rank 1"));
  job.start(2);
  for (Process* rank : {&job[0], twins[1].get(), &job[2]}) CHECK(rank->wait().code == 0);
}

TEST_CASE("a hello that was overheard gets nobody in, and shows no secret") {
  ScenarioJob job(2, {"sum"});
  std::string hello;
  {
    const Descriptor trap(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket");
    const sockaddr_in address = loopback_address(job.port());
    const int on = 1;
    ::setsockopt(trap.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    REQUIRE(::bind(trap.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    REQUIRE(::listen(trap.get(), 1) == 0);
    const std::unique_ptr<Process> overheard = job.process(1);
    hello = take_bytes(Descriptor(::accept(trap.get(), nullptr, nullptr), "accept"), kHelloBytes);
  }
  CHECK_THAT(hello, !contains("known to this job"));
  job.start(0);
  wait_for_rendezvous(job);
  // The challenge comes, but no welcome after it, whether the proof is the hello's own MAC or
  // nothing.
  CHECK(answer_to(job.port(), hello + hello.substr(kHelloBytes - 32)).size() == kChallengeBytes);
  CHECK(answer_to(job.port(), hello + std::string(32, '\0')).size() == kChallengeBytes);
  job.start(1);
  check_job_succeeds(job);
}

}  // namespace
}  // namespace rondo::test
