#include "support/stderr.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "support/temporary_folder.hpp"

namespace rondo::test {

std::string stderr_of(const std::function<void()>& action) {
  struct Redirection {
    explicit Redirection(const std::string& path) {
      const int file = ::open(path.c_str(), O_WRONLY | O_CREAT, 0600);
      ::dup2(file, STDERR_FILENO);
      ::close(file);
    }
    ~Redirection() {
      ::dup2(real, STDERR_FILENO);
      ::close(real);
    }
    int real = ::dup(STDERR_FILENO);
  };
  const TemporaryFolder folder;
  const Redirection redirection(folder / "stderr");
  action();
  return read_file(folder / "stderr");
}

}  // namespace rondo::test
