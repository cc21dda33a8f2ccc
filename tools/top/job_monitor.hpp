#pragma once
#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/net/addresses.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/tools/top/view.hpp>

#include <fmt/core.h>

#include <ranges>

namespace rondo::tools {

/// Keeps a question open at every rank of a job, so that one which is busy holds up no other.
class JobMonitor {
 public:
  JobMonitor(detail::Key key, bool encrypts) : key_(key), encrypts_(encrypts) {}

  /// Throws unless some rank at those addresses answers.
  Task<> find(std::vector<detail::Endpoint> addresses) {
    constexpr std::size_t kEnough = 32;
    for (const detail::Endpoint& given : addresses | std::views::take(kEnough)) {
      const auto resolve = [&] { return detail::resolve(given.host); };
      const std::vector<std::string> hosts = co_await offload(resolve);
      if (hosts.empty()) obstacles_ += fmt::format("; {} does not resolve", given.host);
      for (const std::string& host : hosts) {
        ++trying_;
        tasks_.spawn(introduce({host, given.port}));
      }
    }
    for (int i = 0; i < 1000 && trying_ > 0 && members_.empty(); ++i)
      co_await this_rank().sleep(std::chrono::milliseconds(10));
    if (members_.empty()) obstacles_ += trying_ > 0 ? "; no rank has answered in 10 s" : "";
    if (members_.empty())
      throw Error(Code::failed, "cannot watch the job: " + obstacles_.substr(2));
  }

  /// Asks all ranks, and gives them that long to answer.
  Task<> ask_all(Duration patience) {
    std::erase_if(ranks, [&](const auto& entry) {
      return !followed_.contains(entry.first) && !members_.contains(entry.first);
    });
    for (const auto& [rank, address] : members_) {
      if (followed_.insert(rank).second) tasks_.spawn(follow(rank, address));
    }
    wants_members_ = 3;
    asked_.wake_all();
    const auto is_due = [](const auto& entry) {
      return !entry.second.is_fresh && entry.second.trouble.empty();
    };
    const Duration end = this_rank().now() + patience;
    while (std::ranges::any_of(ranks, is_due) && this_rank().now() < end)
      co_await this_rank().sleep(std::chrono::milliseconds(5));
  }

  bool has_job() const noexcept { return !followed_.empty(); }
  Task<> close() { return tasks_.dismiss(); }

  std::map<int, MonitoredRank> ranks;

 private:
  Task<detail::StatusClient> connect(const detail::Endpoint& address) const {
    auto& driver = static_cast<detail::Driver&>(detail::Loop::current().engine().host);
    return detail::StatusClient::connect(driver.platform(), address, key_, encrypts_);
  }

  Task<> introduce(detail::Endpoint address) try {
    const detail::StatusClient client = co_await connect(address);
    const detail::RankStatus status = co_await client.status(true);
    members_ = status.members;
    detail::make_room_for_links(static_cast<int>(members_.size()));
  } catch (const Error& error) {
    obstacles_ += fmt::format("; {}", error.what());
    --trying_;
  }

  Task<> follow(int number, detail::Endpoint address) {
    MonitoredRank& rank = ranks[number] = {address.host};
    try {
      const detail::StatusClient client = co_await connect(address);
      for (;; co_await asked_.wait("")) {
        detail::RankStatus status = co_await client.status(wants_members_-- > 0);
        if (!status.members.empty()) members_ = std::move(status.members);
        rank.earlier = std::exchange(rank.latest, std::move(status));
        rank.is_fresh = true;
      }
    } catch (const Error& error) {
      rank.trouble = rank.latest ? "has ended" : error.what();
    }
    followed_.erase(number);
  }

  detail::Key key_;
  bool encrypts_;
  std::map<int, detail::Endpoint> members_;
  std::string obstacles_;  // Of the first addresses.
  int trying_ = 0;
  std::set<int> followed_;
  int wants_members_ = 0;  // From how many more ranks, this time.
  detail::WaitQueue asked_;
  detail::TaskSet tasks_{detail::Loop::current().engine().reporter()};
};

}  // namespace rondo::tools
