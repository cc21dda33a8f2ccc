#include <fstream>

#include "hosts.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace {

void check_nodes(ScenarioJob& job, const std::string& nodes) {
  for (int rank = 0; rank < job.size(); ++rank) {
    const Finished finished = job[rank].wait();
    INFO("rank " << rank << ": " << finished.err);
    CHECK(finished.code == 0);
    CHECK_THAT(finished.out, contains("nodes " + nodes + '\n'));
  }
}

/// A wrapper that first runs `script` in mount and host-name namespaces of its own.
Words in_container(Words wrapper, const std::string& script) {
  wrapper.insert(wrapper.end(), {"unshare", "--mount", "--uts", "--ipc", "sh", "-ec",
                                 script + "; exec \"$@\"", "sh"});
  return wrapper;
}

TEST_CASE("a job runs across hosts that share a name and hold unequal numbers of ranks") {
  if (!Hosts::available()) return;
  const Hosts hosts(3);
  const std::string rendezvous = GENERATE("10.77.0.1:7000", "[fd77::1]:7000");
  CAPTURE(rendezvous);
  // Only the family of the rendezvous can get through.
  for (int host = 0; host < 3; ++host) {
    hosts.filter(host, rendezvous[0] == '[' ? "meta nfproto ipv4 drop" : "meta nfproto ipv6 drop");
  }
  const std::vector host_of{0, 1, 0, 2, 1, 0};
  ScenarioJob job(6, {"sum"}, {}, rendezvous);
  for (int rank = 5; rank >= 0; --rank) job.start(rank, hosts.on(host_of[rank]));
  check_nodes(job, "0 1 0 2 1 0");
}

TEST_CASE(
    "a rank advertises the address by which it came, or its default route's, or the one it is "
    "told") {
  if (!Hosts::available()) return;
  const Hosts hosts(2);
  const TemporaryFolder files;
  // As Debian does it: a host's own name is a loopback address there.
  std::ofstream(files / "hosts0") << "127.0.1.1 head\n";
  std::ofstream(files / "hosts1") << "10.77.0.1 head\n127.0.1.1 worker\n";
  const auto [interface, head, worker] = GENERATE(table<std::string, std::string, std::string>({
      {"", "10.88.0.1", "10.77.0.2"},
      {"lan", "10.77.0.1", "10.77.0.2"},
      {"side", "10.88.0.1", "10.88.0.2"},
  }));
  CAPTURE(interface);
  ScenarioJob job(2, {"hold", files / "go"}, {{"RONDO_INTERFACE", interface}}, "head:7000");
  for (const int rank : {0, 1}) {
    const std::string table = files / ("hosts" + std::to_string(rank));
    job.start(
        rank,
        in_container(hosts.on(rank), "hostname " + std::string(rank == 0 ? "head" : "worker") +
                                         "; mount --bind \"$HOSTS\" /etc/hosts"),
        {{"HOSTS", table}});
  }
  job.wait_until_ready();
  for (const int host : {0, 1}) {
    hosts.run(host, "[ \"$(ss -Hltn | awk '{print $4}' | cut -d: -f1)\" = " +
                        (host == 0 ? head : worker) + " ]");
  }
  std::ofstream(files / "go").put('!');
  check_nodes(job, "0 1");
}

TEST_CASE("containers with different names and a tiny /dev/shm still share memory") {
  if (!Hosts::available()) return;
  ScenarioJob job(2, {"sum", "20000000"}, {{"RONDO_TRANSPORT", "shm"}});
  for (const int rank : {0, 1}) {
    job.start(rank, in_container(
                        {}, "hostname box$RONDO_RANK; mount -t tmpfs -o size=64k none /dev/shm"));
  }
  check_nodes(job, "0 0");
}

TEST_CASE("a link that cannot be made names both ranks and the address") {
  if (!Hosts::available()) return;
  const Hosts hosts(3);
  const std::string verdict = GENERATE("drop", "reject");
  CAPTURE(verdict);
  hosts.filter(1, "meta l4proto tcp ip saddr 10.77.0.3 " + verdict);
  hosts.filter(2, "meta l4proto tcp ip saddr 10.77.0.2 " + verdict);
  ScenarioJob job(3, {"sum"}, {{"RONDO_HOST_TIMEOUT", "2"}}, "10.77.0.1:7000");
  for (int rank = 0; rank < 3; ++rank) job.start(rank, hosts.on(rank));
  // Whichever gives up first tells the other, by way of rank 0.
  for (const int rank : {1, 2}) {
    CHECK_THAT(job[rank].wait().err,
               contains("rank 2 has died or cannot be reached: rank 1 tried 10.77.0.3:") ||
                   contains("rank 1 has died or cannot be reached: rank 2 tried 10.77.0.2:"));
  }
  CHECK(job[0].wait().code == 1);
}

TEST_CASE("listening beyond loopback needs a secret, or leave to do without") {
  if (!Hosts::available()) return;
  const Hosts hosts(2);
  ScenarioJob job(2, {"sum"}, {{"RONDO_SECRET", ""}}, "10.77.0.1:7000");
  for (const int rank : {0, 1}) {
    const Finished refused = job.process(rank, hosts.on(rank))->wait();
    CHECK(refused.code == 1);
    CHECK_THAT(refused.err, contains("the same RONDO_SECRET") && contains("RONDO_INSECURE=1"));
  }
  for (const int rank : {0, 1}) job.start(rank, hosts.on(rank), {{"RONDO_INSECURE", "1"}});
  check_nodes(job, "0 1");
}

TEST_CASE("wrong settings are refused at once, by name") {
  const auto [name, value, complaint] = GENERATE(table<std::string, std::string, std::string>({
      {"RONDO_INTERFACE", "nosuch0",
       "RONDO_INTERFACE is \"nosuch0\", but this host has only lo (127.0.0.1)"},
      {"RONDO_RENDEZVOUS", "::1:7000", "must be HOST:PORT, or [ADDRESS]:PORT for IPv6"},
      {"RONDO_RENDEZVOUS", "localhost:70000", "must be HOST:PORT"},
      {"RONDO_HOST_TIMEOUT", "30s",
       "RONDO_HOST_TIMEOUT is \"30s\", but must be a number of seconds"},
      {"RONDO_ENCRYPT", "off", "RONDO_ENCRYPT is \"off\""},
      {"RONDO_TRANSPORT", "udp", "must be auto, shm, tcp or fabric"},
  }));
  const Finished finished = ScenarioJob(2, {"sum"}).process(0, {}, {{name, value}})->wait();
  CHECK(finished.code == 1);
  CHECK_THAT(finished.err, contains(complaint));
}

}  // namespace
}  // namespace rondo::test
