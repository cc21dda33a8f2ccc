#include "job.hpp"

#include <rondo/runtime/base/descriptor.hpp>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "support/ranks.hpp"

namespace rondo::test {
namespace {

std::uint16_t free_port() {
  const detail::Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0), "open a socket");
  sockaddr_in address = loopback_address(0);
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), generic, length) != 0 ||
      ::getsockname(socket.get(), generic, &length) != 0) {
    detail::throw_errno("find a free port");
  }
  return ntohs(address.sin_port);
}

}  // namespace

sockaddr_in loopback_address(std::uint16_t port) {
  return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

ScenarioJob::ScenarioJob(int size, Words scenario, const Environment& environment,
                         const std::string& rendezvous)
    : scenario_(std::move(scenario)), environment_(environment), port_(free_port()), ranks_(size) {
  environment_.emplace("RONDO_SIZE", std::to_string(size));
  environment_.emplace("RONDO_SECRET", "known to this job");
  environment_.emplace("RONDO_RENDEZVOUS",
                       rendezvous.empty() ? "127.0.0.1:" + std::to_string(port_) : rendezvous);
}

std::unique_ptr<Process> ScenarioJob::process(int rank, const Words& wrapper,
                                              Environment overrides) const {
  Words command = wrapper;
  command.push_back(program("scenario"));
  command.insert(command.end(), scenario_.begin(), scenario_.end());
  overrides.emplace("RONDO_RANK", std::to_string(rank));
  overrides.insert(environment_.begin(), environment_.end());
  const auto transport = overrides.find("RONDO_TRANSPORT");
  if (transport != overrides.end() && transport->second == "fabric") {
    overrides.emplace("RONDO_NODE", std::to_string(rank));
  }
  return std::make_unique<Process>(command, ProcessOptions{.environment = overrides});
}

void ScenarioJob::start(int rank, const Words& wrapper, const Environment& overrides) {
  ranks_.at(rank) = process(rank, wrapper, overrides);
}

void ScenarioJob::start_all() {
  for (int rank = size() - 1; rank >= 0; --rank) start(rank);
}

void ScenarioJob::wait_until_ready() const {
  for (const auto& rank : ranks_) {
    const auto ready = [&] { return rank->out().starts_with("ready\n"); };
    if (!eventually([&] { return ready() || !is_alive(rank->id()); }) || !ready()) {
      throw std::runtime_error("a rank never became ready: " + rank->err());
    }
  }
}

std::vector<Environment> real_transports() {
  std::vector<Environment> all;
  for (const std::string& name : transports()) {
    if (name == "shm" || name == "tcp") all.push_back({{"RONDO_TRANSPORT", name}});
    if (name == "fabric:tcp;ofi_rxm")
      all.push_back({{"RONDO_TRANSPORT", "fabric"}, {"FI_PROVIDER", "tcp"}});
  }
  return all;
}

std::vector<Listener> tcp_listeners_of(pid_t process) {
  const std::string folder = "/proc/" + std::to_string(process);
  std::set<std::string> sockets;
  std::error_code closed_meanwhile;
  for (const auto& entry : std::filesystem::directory_iterator(folder + "/fd")) {
    sockets.insert(std::filesystem::read_symlink(entry, closed_meanwhile));
  }
  std::vector<Listener> found;
  for (const char* table : {"/net/tcp", "/net/tcp6"}) {
    std::ifstream lines(folder + table);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      Words field(10);
      for (std::string& word : field) words >> word;
      if (field[3] != "0A" || !sockets.contains("socket:[" + field[9] + ']')) continue;
      const std::size_t colon = field[1].find(':');
      const std::string host = field[1].substr(0, colon);
      found.push_back(
          {host == "0100007F" || host == "00000000000000000000000001000000",
           static_cast<std::uint16_t>(std::stoul(field[1].substr(colon + 1), nullptr, 16))});
    }
  }
  return found;
}

}  // namespace rondo::test
