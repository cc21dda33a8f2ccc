#include <rondo/runtime/base/table.hpp>
#include <rondo/tools/top/view.hpp>

#include <algorithm>
#include <array>
#include <sstream>

namespace rondo::tools {
namespace {

/// Below this share of the time, nobody is called a straggler.
constexpr double kLeastDelay = 0.1;

/// Over all labels.
double sum_of(const std::optional<detail::RankStatus>& status, std::string_view name) {
  double sum = 0;
  if (!status) return sum;
  for (const Metric& metric : status->metrics) sum += metric.name == name ? metric.value : 0;
  return sum;
}

double growth_of(const MonitoredRank& rank, std::string_view name) {
  return sum_of(rank.latest, name) - sum_of(rank.earlier, name);
}

/// Between its last two answers, or 0 if the last is not fresh.
double seconds_of(const MonitoredRank& rank) {
  return rank.is_fresh ? growth_of(rank, "rondo_uptime_seconds") : 0;
}

double per_second(double growth, double seconds) {
  return seconds > 0 ? std::max(growth, 0.0) / seconds : 0;
}

double rate_of(const MonitoredRank& rank, std::string_view name) {
  return per_second(growth_of(rank, name), seconds_of(rank));
}

/// The seconds that a rank has waited for each peer.
std::map<int, double> waits_in(const std::optional<detail::RankStatus>& status) {
  std::map<int, double> waits;
  if (!status) return waits;
  for (const Metric& metric : status->metrics) {
    if (metric.name == "rondo_peer_wait_seconds_total")
      waits[std::stoi(metric.labels.at("peer"))] += metric.value;
  }
  return waits;
}

/// In shares of the time.
struct Delays {
  double waits = 0;       ///< For the peer that it waits for most.
  double waited_for = 0;  ///< By the peer that waits for it most.
  double causes = 0;      ///< All waiting for it, less its own, which it only passes on.
};

std::map<int, Delays> delays_among(const std::map<int, MonitoredRank>& ranks) {
  std::map<int, Delays> delays;
  for (const auto& [number, rank] : ranks) {
    const double seconds = seconds_of(rank);
    std::map<int, double> earlier = waits_in(rank.earlier);
    for (const auto& [other, waited] : waits_in(rank.latest)) {
      const double share = std::min(per_second(waited - earlier[other], seconds), 1.0);
      Delays& own = delays[number];
      Delays& peer = delays[other];
      own.waits = std::max(own.waits, share);
      own.causes -= share;
      peer.waited_for = std::max(peer.waited_for, share);
      peer.causes += share;
    }
  }
  return delays;
}

/// A rank that waits as much as it is waited for only passes a delay on. If all do, it is one that
/// holds up more ranks than it waits for. -1 if there is none.
int straggler_among(const std::map<int, Delays>& delays) {
  std::pair<double, int> alone{kLeastDelay, -1};
  std::pair<double, int> most{1 + kLeastDelay, -1};
  for (const auto& [rank, own] : delays) {
    if (own.waited_for - own.waits > alone.first) alone = {own.waited_for - own.waits, rank};
    if (own.causes > most.first) most = {own.causes, rank};
  }
  return alone.second >= 0 ? alone.second : most.second;
}

std::string with_prefix(double number) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T"};
  std::size_t prefix = 0;
  for (; number >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) number /= 1000;
  return fmt::format("{:.3g}{}", number < 0.01 ? 0 : number, kPrefixes[prefix]);
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * std::min(share, 1.0)); }

std::string doing(const MonitoredRank& rank) {
  if (!rank.trouble.empty()) return rank.trouble;
  if (!rank.is_fresh || !rank.latest) return "does not answer: it is computing, blocked or stopped";
  std::istringstream waits(rank.latest->waits);
  for (std::string line; std::getline(waits, line);) {
    // A BackgroundRank's program always does that.
    if (!line.ends_with("work from another thread")) return line.substr(line.find("  ", 2) + 2);
  }
  return "waits for nothing";
}

/// Actors' names must not reach the terminal as commands.
std::string printable(std::string text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto letter = static_cast<unsigned char>(text[i]);
    const bool is_high_control = i > 0 && text[i - 1] == '\xC2' && letter >= 0x80 && letter < 0xA0;
    if (is_high_control) text[i - 1] = '?';
    if (letter < ' ' || letter == 0x7F || is_high_control) text[i] = '?';
  }
  return text;
}

}  // namespace

std::string view_of(const std::map<int, MonitoredRank>& ranks, std::size_t width) {
  std::map<int, Delays> delays = delays_among(ranks);
  std::vector<std::vector<std::string>> rows = {{"rank", "host", "out B/s", "in B/s", "messages/s",
                                                 "calls/s", "in calls", "waits", "waited for",
                                                 "actors", "queued", "restarts"}};
  std::vector<std::string> remarks = {"now"};
  for (const auto& [number, rank] : ranks) {
    const auto rate = [&seen = rank](const char* name) { return with_prefix(rate_of(seen, name)); };
    const auto count = [&seen = rank](const char* name) {
      return fmt::format("{:.0f}", sum_of(seen.latest, name));
    };
    const Delays own = delays[number];
    std::vector<std::string>& row = rows.emplace_back(
        std::vector{std::to_string(number), rank.host, rate("rondo_link_sent_bytes_total"),
                    rate("rondo_link_received_bytes_total"), rate("rondo_link_sent_messages_total"),
                    rate("rondo_collective_calls_total"),
                    percent(rate_of(rank, "rondo_collective_seconds_total")), percent(own.waits),
                    percent(own.waited_for), count("rondo_actors"), count("rondo_mailbox_messages"),
                    count("rondo_actor_restarts_total")});
    for (std::size_t i = 2; i < row.size() && !rank.is_fresh; ++i) {
      if (rows[0][i] != "waited for") row[i] = std::string("-");
    }
    remarks.push_back(doing(rank));
  }

  const int straggler = straggler_among(delays);
  std::string text =
      straggler >= 0 ? fmt::format("Rank {} is the straggler: others wait for it {} of the time.\n",
                                   straggler, percent(delays[straggler].waited_for))
                     : "No rank holds the others up.\n";
  const std::string table = detail::aligned(rows);
  std::size_t start = 0;
  for (const std::string& remark : remarks) {
    const std::size_t end = table.find('\n', start);
    text += printable(table.substr(start, end - start) + "  " + remark).substr(0, width) + '\n';
    start = end + 1;
  }
  return text;
}

}  // namespace rondo::tools
