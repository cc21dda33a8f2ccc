#include "hosts.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "support/skip.hpp"

namespace rondo::test {

bool Hosts::available() {
  if (::geteuid() == 0 && run_process({"unshare", "--net", "true"}).code == 0) return true;
  skip("making network namespaces needs root");
  return false;
}

Hosts::Hosts(int count) {
  for (int i = 0; i <= count; ++i) {
    holders_.push_back(std::make_unique<Process>(
        Words{"unshare", "--net", "sh", "-c", "echo up; exec sleep 600"}));
  }
  for (const auto& holder : holders_) {
    if (!eventually([&] { return !holder->out().empty(); }))
      throw std::runtime_error(holder->err());
  }
  run(count, "ip link add switch up type bridge");
  for (int host = 0; host < count; ++host) {
    for (const char* interface : {"lan", "side"}) {
      run(count,
          fmt::format("ip link add {0}{1} up master switch type veth peer name {0} netns {2}",
                      interface, host, holders_[host]->id()));
    }
    run(host, fmt::format("for name in lo lan side; do ip link set $name up; done\n"
                          "ip address add 10.77.0.{0}/24 dev lan\n"
                          "ip address add fd77::{0}/64 dev lan nodad\n"
                          "ip address add 10.88.0.{0}/24 dev side\n"
                          "ip route add default dev side",
                          host + 1));
  }
}

Words Hosts::on(int host) const {
  return {"nsenter", "--net", "--target", std::to_string(holder(host))};
}

void Hosts::run(int host, const std::string& script) const {
  Words command = on(host);
  command.insert(command.end(), {"sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin\n" + script});
  const Finished finished = run_process(command);
  if (finished.code != 0) throw std::runtime_error(script + ": " + finished.err);
}

void Hosts::filter(int host, const std::string& rule, const std::string& hook) const {
  run(host,
      fmt::format(
          "nft 'table inet test {{ chain {0} {{ type filter hook {0} priority 0; {1}; }}; }}'",
          hook, rule));
}

}  // namespace rondo::test
