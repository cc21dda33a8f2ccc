#include <rondo/runtime/net/fork_lock.hpp>

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <set>

namespace rondo::detail {

struct ForkLock::Sockets {
  Sockets() {
    ::pthread_atfork([] { sockets().mutex.lock(); }, [] { sockets().mutex.unlock(); },
                     [] { sockets().disown(); });
  }

  void disown() noexcept {
    for (const int number : numbers) {
      // The number stays taken, or its owner's destructor might close a file of the child's.
      ::close(number);
      const int blank = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
      if (blank < 0 || blank == number) continue;
      ::dup3(blank, number, O_CLOEXEC);
      ::close(blank);
    }
    mutex.unlock();
  }

  std::mutex mutex;
  std::set<int> numbers;
};

ForkLock::Sockets& ForkLock::sockets() {
  static Sockets& all = *new Sockets;  // Never destroyed, as a static rank may end later.
  return all;
}

ForkLock::ForkLock() : sockets_(sockets()), lock_(sockets_.mutex) {}

void ForkLock::list(int socket) { sockets_.numbers.insert(socket); }
void ForkLock::unlist(int socket) noexcept { sockets_.numbers.erase(socket); }

}  // namespace rondo::detail
