#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <map>
#include <stdexcept>

#include "soak/soak.hpp"

namespace rondo::soak {
namespace {

constexpr const char* kUsage = R"(Usage: ./x soak [simulated | real | elastic] [OPTIONS]

Runs mixed traffic with faults and checks every result, in all three ways unless one is named.

  --seeds N         How many jobs to simulate, and how many elastic ones (100000)
  --seconds N       How long the real jobs run (1800)
  --pause-ms N      Their pace: a long job's mean pause after a round (50). 0 is flat out.
  --replacements N  How many ranks a long elastic job loses and gains, simulated and real (10000)
  --first-seed N    Where the seeds begin (0)
)";

int refuse(const std::string& why) {
  fmt::print(stderr, "soak: {}\n{}", why, kUsage);
  return 2;
}

int soak(const std::vector<std::string>& words) {
  if (!words.empty() && (words[0] == "job" || words[0] == "rank")) return play_part(words);
  if (words.size() == 2 && words[0] == "member") return play_member(std::stoll(words[1]));
  Settings settings;
  const std::map<std::string, std::uint64_t*> options{{"--seeds", &settings.seeds},
                                                      {"--seconds", &settings.seconds},
                                                      {"--pause-ms", &settings.pause_ms},
                                                      {"--replacements", &settings.replacements},
                                                      {"--first-seed", &settings.first_seed}};
  std::string part;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--help" || word == "-h") {
      fmt::print("{}", kUsage);
      return 0;
    }
    if (part.empty() && (word == "simulated" || word == "real" || word == "elastic")) {
      part = word;
      continue;
    }
    if (!options.contains(word)) return refuse(fmt::format("there is no option '{}'", word));
    const std::string number = ++i < words.size() ? words[i] : "";
    const char* end = number.data() + number.size();
    const auto [stop, error] = std::from_chars(number.data(), end, *options.at(word));
    if (error != std::errc() || stop != end) return refuse(word + " needs a whole number");
  }
  if (settings.seeds == 0 || settings.seconds == 0) return refuse("that would run nothing");

  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  setenv("RONDO_LOG", "error", 0);  // Restarts and late ranks are the order of the day.
  const auto runs = [&](const char* way) { return part.empty() || part == way; };
  const bool is_well = (!runs("simulated") || soak_simulated(settings)) &&
                       (!runs("elastic") || soak_elastic(settings)) &&
                       (!runs("real") || soak_real(settings));
  return is_well ? 0 : 1;
}

}  // namespace
}  // namespace rondo::soak

int main(int argc, char** argv) {
  try {
    return rondo::soak::soak({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "soak: {}\n", error.what());
    return 1;
  }
}
