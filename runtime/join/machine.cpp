#include <rondo/runtime/join/affinity.hpp>
#include <rondo/runtime/join/machine.hpp>

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>

namespace rondo::detail {
namespace {

/// The tightest limit on the way from this process's cgroup to the root.
CpuQuota cpu_quota() {
  CpuQuota tightest;
  const auto tighten = [&](const std::string& quota_path, std::istream* period_file) {
    std::ifstream quota_file(quota_path);
    double quota = 0;
    double period = 0;
    quota_file >> quota;
    (period_file != nullptr ? *period_file : quota_file) >> period;
    // A cgroup's path is "/" in every container, but its inodes are its own.
    struct stat file{};
    if (quota > 0 && period > 0 && (tightest.cores == 0 || quota / period <= tightest.cores) &&
        ::stat(quota_path.c_str(), &file) == 0) {
      tightest = {quota / period, file.st_ino};
    }
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    for (std::string path = line.substr(3);; path.erase(path.rfind('/'))) {
      tighten("/sys/fs/cgroup" + path + "/cpu.max", nullptr);
      if (path.find('/') == std::string::npos) break;
    }
  }
  std::ifstream period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  tighten("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", &period);
  return tightest;
}

}  // namespace

PeerInfo describe_machine() {
  PeerInfo info;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> info.kernel;
  struct stat network{};
  if (info.kernel.empty() || ::stat("/proc/thread-self/ns/net", &network) != 0) {
    throw_errno("read /proc, which tells which ranks share this machine");
  }
  info.network = std::to_string(network.st_ino);
  for (const int cpu : allowed_cpus()) {
    info.cores.resize(cpu / 64 + 1);
    info.cores.back() |= std::uint64_t{1} << (cpu % 64);
  }
  info.quota = cpu_quota();
  return info;
}

bool is_oversubscribed(const std::vector<PeerInfo>& peers, int rank) {
  std::vector<std::uint64_t> usable;
  const CpuQuota& quota = peers[rank].quota;
  int ranks = 0;
  int under_quota = 0;
  for (const PeerInfo& info : peers) {
    if (info.kernel != peers[rank].kernel) continue;
    ++ranks;
    under_quota += quota.cores > 0 && info.quota.cgroup == quota.cgroup ? 1 : 0;
    usable.resize(std::max(usable.size(), info.cores.size()));
    for (std::size_t i = 0; i < info.cores.size(); ++i) usable[i] |= info.cores[i];
  }
  int cores = 0;
  for (const std::uint64_t word : usable) cores += std::popcount(word);
  return ranks > cores || under_quota > std::ceil(quota.cores);
}

Seat seat_of(const std::vector<PeerInfo>& peers, int rank) {
  const auto is_neighbour = [&](const PeerInfo& info) {
    return info.kernel == peers[rank].kernel && info.cores == peers[rank].cores;
  };
  return {static_cast<int>(std::count_if(peers.begin(), peers.begin() + rank, is_neighbour)),
          static_cast<int>(std::ranges::count_if(peers, is_neighbour))};
}

void take_seat(Seat seat) {
  const Cpus usable = allowed_cpus();
  if (seat.ranks <= std::ssize(usable)) return;
  const int core = usable[seat.place % usable.size()];
  if (core != ::sched_getcpu() && confine_to({core})) confine_to(usable);
}

void make_room_for_links(int ranks) {
  // A link to another host takes a keepalive connection too, and crossing dials as many again.
  const rlim_t wanted = 4 * static_cast<rlim_t>(ranks) + 512;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted) return;
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace rondo::detail
