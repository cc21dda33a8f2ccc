#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/join/applicant.hpp>
#include <rondo/runtime/join/job_file.hpp>
#include <rondo/runtime/join/machine.hpp>
#include <rondo/runtime/net/addresses.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>
#include <sstream>

namespace rondo::detail {
namespace {

std::filesystem::path job_folder() {
  return std::filesystem::path(env_text("TMPDIR").value_or("/tmp")) /
         fmt::format("rondo-{}", ::geteuid());
}

/// Another user may have made a folder or a link of that name.
bool is_private(const std::filesystem::path& folder) {
  struct stat status{};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & 077U) == 0;
}

/// A folder may be shared among machines and namespaces.
std::string network_name() {
  const PeerInfo machine = describe_machine();
  return fmt::format("{}-{}-", machine.kernel, machine.network);
}

std::string list_jobs(const std::vector<JobRecord>& jobs, const char* usage) {
  std::string text;
  for (const JobRecord& job : jobs) {
    text += fmt::format("\n  {} {}  for {}", usage,
                        fmt::join(job.addresses | std::views::take(4), ","), job.command);
  }
  return text;
}

std::vector<Endpoint> parse_endpoints(const std::string& text) {
  std::vector<Endpoint> endpoints;
  std::istringstream list(text);
  for (std::string one; std::getline(list >> std::ws, one, ',');) {
    endpoints.push_back(parse_endpoint(one.substr(0, one.find_last_not_of(' ') + 1)));
  }
  return endpoints;
}

/// Gives what the files know of the job at `addresses`, and where that job is.
std::pair<std::optional<JobRecord>, std::vector<Endpoint>> look_up(const std::string& addresses,
                                                                   bool to_join) {
  const auto refusal = [](const std::string& why) { return Error(Code::invalid_argument, why); };
  std::vector<JobRecord> jobs = running_jobs();
  std::erase_if(jobs, [&](const JobRecord& job) { return to_join && !job.admits; });
  if (addresses == kLocalJob) {
    if (jobs.size() > 1) {
      throw refusal("several jobs of yours are running here; choose one:" +
                    list_jobs(jobs, to_join ? "--join" : "rondo top"));
    }
    if (jobs.empty()) {
      throw refusal(fmt::format(
          "no job of yours {}has left a file in {}; for one on another machine, give its HOST:PORT",
          to_join ? "that admits newcomers " : "", job_folder().string()));
    }
    return {jobs[0], parse_endpoints(fmt::format("{}", fmt::join(jobs[0].addresses, ",")))};
  }
  std::vector<Endpoint> endpoints = parse_endpoints(addresses);
  if (endpoints.empty()) throw refusal("to reach a job, give the HOST:PORT of a member");
  for (const JobRecord& job : jobs) {
    for (Endpoint endpoint : endpoints) {
      if (endpoint.host == "localhost") endpoint.host = "127.0.0.1";
      if (std::ranges::count(job.addresses, to_text(endpoint)) > 0) return {job, endpoints};
    }
  }
  return {std::nullopt, endpoints};
}

[[noreturn]] void lacks_secret(const char* purpose, const std::string& addresses) {
  throw Error(
      Code::invalid_argument,
      fmt::format("to {} the job at {}, set RONDO_SECRET to its secret", purpose, addresses));
}

}  // namespace

JobFile::JobFile(const std::string& job, int rank, const std::string& address,
                 const std::string& secret, bool admits) {
  const std::filesystem::path folder = job_folder();
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("make " + folder.string());
  if (!is_private(folder)) {
    throw Error(Code::system, fmt::format("{} is not this user's alone", folder.string()));
  }
  if (admits || rank == 0) running_jobs();
  stem_ = fmt::format("{}{}-", network_name(), job);
  const std::string name = fmt::format("{}{}.json", stem_, rank);
  std::string command;
  std::getline(std::ifstream("/proc/self/cmdline"), command);
  std::ranges::replace(command, '\0', ' ');
  nlohmann::json json{{"job", job},
                      {"address", address},
                      {"command", command},
                      {"watch_key", watcher_key(applicant_key(secret))}};
  if (admits) json["secret"] = secret;
  const std::string text =
      json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  // It gets its name once it is locked and whole.
  const std::filesystem::path draft = folder / ("." + name);
  path_ = folder / name;
  lock_ = Descriptor(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!lock_ || ::flock(lock_.get(), LOCK_EX) != 0 ||
      ::write(lock_.get(), text.data(), text.size()) != std::ssize(text) ||
      ::rename(draft.c_str(), path_.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    errno = cause;
    throw_errno("write " + path_.string());
  }
}

JobFile::~JobFile() {
  if (::getpid() == owner_) ::unlink(path_.c_str());
}

void JobFile::remove_those_of(const std::vector<int>& lost) const {
  for (const int rank : lost) {
    std::error_code ignored;
    std::filesystem::remove(path_.parent_path() / fmt::format("{}{}.json", stem_, rank), ignored);
  }
}

std::vector<JobRecord> running_jobs() {
  if (!is_private(job_folder())) return {};
  const std::string network = network_name();
  std::map<std::string, JobRecord> jobs;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(job_folder())) {
    const std::string name = path.filename();
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (name.starts_with('.') || !file) continue;
    if (::flock(file.get(), LOCK_SH | LOCK_NB) == 0) ::unlink(path.c_str());
    const auto json = nlohmann::json::parse(std::ifstream(path), nullptr, false);
    if (!name.starts_with(network) || !json.is_object()) continue;
    JobRecord& job = jobs[json.at("job")];
    job.admits |= json.contains("secret");
    job.secret = json.value("secret", job.secret);
    job.for_watchers = json.value("watch_key", Key());
    job.command = json.at("command");
    job.addresses.push_back(json.at("address"));
  }
  std::vector<JobRecord> all;
  all.reserve(jobs.size());
  for (auto& [name, job] : jobs) all.push_back(std::move(job));
  return all;
}

std::vector<Endpoint> find_job(const std::string& addresses, std::string& secret, bool insecure) {
  const auto [job, endpoints] = look_up(addresses, true);
  if (job && (secret.empty() || addresses == kLocalJob)) secret = job->secret;
  if (secret.empty() && !insecure && addresses != kLocalJob) lacks_secret("join", addresses);
  return endpoints;
}

std::vector<Endpoint> find_job_to_watch(const std::string& addresses, const std::string& secret,
                                        bool insecure, Key& key) {
  const auto [job, endpoints] = look_up(addresses, false);
  if (!job && secret.empty() && !insecure) lacks_secret("watch", addresses);
  key = job && (secret.empty() || addresses == kLocalJob) ? job->for_watchers
                                                          : watcher_key(applicant_key(secret));
  return endpoints;
}

std::string to_text(const std::vector<Endpoint>& addresses) {
  std::string text;
  for (const Endpoint& address : addresses) text += (text.empty() ? "" : ",") + to_text(address);
  return text;
}

}  // namespace rondo::detail
