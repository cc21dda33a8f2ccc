#pragma once
#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/net/keys.hpp>
#include <rondo/runtime/net/socket.hpp>

#include <filesystem>

// How a user's other processes on this machine find a running job. Each member keeps a file in
// $TMPDIR/rondo-UID, which only that user can read. It holds a lock on it, so the file of one that
// was killed is known, and is removed by whoever looks next.

namespace rondo::detail {

struct JobRecord {
  std::string secret;  ///< Only if it admits newcomers.
  bool admits = false;
  Key for_watchers{};
  std::vector<std::string> addresses;
  std::string command;
};

class JobFile {
 public:
  /// Throws `Code::system` if it cannot be made.
  JobFile(const std::string& job, int rank, const std::string& address, const std::string& secret,
          bool admits);
  JobFile(const JobFile&) = delete;
  JobFile& operator=(const JobFile&) = delete;
  ~JobFile();

  void remove_those_of(const std::vector<int>& lost) const;

 private:
  std::string stem_;
  std::filesystem::path path_;
  Descriptor lock_;
  pid_t owner_ = ::getpid();
};

/// This user's jobs that can be reached from this network namespace, each with the addresses of its
/// members here.
std::vector<JobRecord> running_jobs();

/// What stands for "the job on this machine" in place of addresses.
inline constexpr const char* kLocalJob = "local";
/// For `addresses` as in RONDO_JOIN, fills in what a job's files know: the addresses for
/// `kLocalJob`, and the secret if that is empty. Throws `Code::invalid_argument` if they are wrong,
/// or do not single out one job.
std::vector<Endpoint> find_job(const std::string& addresses, std::string& secret, bool insecure);
/// The same for any job, and the key with which it can be watched.
std::vector<Endpoint> find_job_to_watch(const std::string& addresses, const std::string& secret,
                                        bool insecure, Key& key);
/// The reverse, without the secret.
std::string to_text(const std::vector<Endpoint>& addresses);

}  // namespace rondo::detail
