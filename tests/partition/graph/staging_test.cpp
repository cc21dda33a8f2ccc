// How a folder is published, also on file systems that lack what a local one has.
#include <rondo/partition/io/staged_folder.hpp>

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <atomic>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;
using rondo::io::StagedFolder;

namespace {

/// While it lives, there are no locks, and folders cannot be synced.
struct PoorFileSystem {
  PoorFileSystem() { on = true; }
  ~PoorFileSystem() { on = false; }
  static inline std::atomic<bool> on = false;
};

std::string keep_it(const std::filesystem::path& /*target*/) { return "it already exists"; }

std::string draft_of(const std::string& host) { return ".out.rondo-partial/new-" + host + ".5"; }

std::string this_host() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace

// These stand in for the C library's, in the whole program.
extern "C" int flock(int fd, int operation) noexcept {
  errno = ENOSYS;
  return PoorFileSystem::on ? -1 : static_cast<int>(syscall(SYS_flock, fd, operation));
}

extern "C" int fsync(int fd) {
  struct stat status{};
  const bool fails = PoorFileSystem::on && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
  errno = EINVAL;
  return fails ? -1 : static_cast<int>(syscall(SYS_fsync, fd));
}

TEST_CASE("a second writer to a folder is refused, and leaves the first alone") {
  const TemporaryFolder folder;
  StagedFolder first(folder / "out", keep_it);
  CHECK_THAT(partition_text("1 2\n", {.ranks = 2, .folder = folder / "out"}).error,
             contains("another job is writing it"));
  first.publish();
  CHECK(std::filesystem::is_directory(folder / "out"));
}

TEST_CASE("what a killed job left behind is cleared by the next") {
  const TemporaryFolder folder;
  folder.write(".out.rondo-partial/lock", "");
  folder.write(draft_of(this_host()) + "/part-7/edge_index.npy", "half");
  CHECK(partition_text("1 2\n", {.folder = folder / "out"}).error == "");
  CHECK(entries_of(folder.path()) == Entries{"out"});
  CHECK(entries_of(folder / "out") == Entries{"manifest.json", "part-0"});
}

TEST_CASE("a store that a killed job had set aside is put back") {
  const TemporaryFolder folder;
  partition_text("1 2\n", {.folder = folder / ".out.rondo-partial/old"});
  CHECK_THAT(partition_text("3 4\n", {.folder = folder / "out"}).error, contains("already exists"));
  CHECK(load_folder(folder / "out") == partition_serially({{"1", "2"}}, 1));
}

TEST_CASE("another machine's draft is left alone until it has lain still for a day") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const Setting force{.options = {.force = true}, .folder = folder / "out"};
  const fs::path file = folder.write(draft_of("other-" + this_host()) + "/array", "in use");
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(25);
  fs::last_write_time(file.parent_path(), long_ago);
  CHECK(partition_text("1 2\n", force).error == "");
  CHECK(read_file(file) == "in use");
  fs::last_write_time(file, long_ago);
  CHECK(partition_text("1 2\n", force).error == "");
  CHECK(entries_of(folder.path()) == Entries{"out"});
}

TEST_CASE("with no locks, two writers leave each other alone, and the first to finish wins") {
  const PoorFileSystem poor;
  const TemporaryFolder folder;
  {
    StagedFolder slow(folder / "out", keep_it);
    const std::string file = folder.write(slow.path() / "array", "slow");
    CHECK(partition_text("1 2\n", {.folder = folder / "out"}).error == "");
    CHECK(read_file(file) == "slow");
    CHECK_THROWS_WITH(slow.publish(), contains("it already exists"));
  }
  CHECK(load_folder(folder / "out") == partition_serially({{"1", "2"}}, 1));
  CHECK(entries_of(folder.path()) == Entries{"out"});
}

TEST_CASE("a private folder stays private, while it is written and once it is replaced") {
  const TemporaryFolder folder;
  const std::string out = folder / "out";
  const gid_t group = geteuid() == 0 ? 54321 : getegid();
  std::filesystem::create_directory(out);
  REQUIRE((chown(out.c_str(), -1, group) == 0 && chmod(out.c_str(), 02750) == 0));
  const auto check_access = [&](const std::string& path) {
    struct stat status{};
    REQUIRE(stat(path.c_str(), &status) == 0);
    CHECK((status.st_mode & 07777) == 02750);
    CHECK(status.st_gid == group);
  };
  check_access(StagedFolder(out, keep_it).path());
  for (int run = 0; run < 2; ++run) {
    CHECK(partition_text("1 2\n", {.options = {.force = true}, .folder = out}).error == "");
    check_access(out);
  }
}
