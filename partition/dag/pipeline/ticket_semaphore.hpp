#pragma once
#include <rondo/runtime/task/semaphore.hpp>

#include <list>
#include <memory>

namespace rondo::dag::detail {

/// A semaphore whose tickets are taken without waiting and admitted in that order, so the order
/// does not depend on the scheduler.
class TicketSemaphore {
  struct Entry;

 public:
  /// It is given back when its last copy is gone.
  class Ticket {
   public:
    Task<> admitted(const char* what) const { co_await entry_->gate.take(what); }

   private:
    friend TicketSemaphore;
    std::shared_ptr<Entry> entry_;
  };

  /// Admits that many at a time.
  explicit TicketSemaphore(std::size_t width) : queue_(std::make_shared<Queue>(width)) {}

  Ticket take_ticket() const {
    Ticket ticket;
    ticket.entry_ = std::make_shared<Entry>(queue_);
    return ticket;
  }

 private:
  struct Queue {
    explicit Queue(std::size_t width) : free(width) {}
    void admit() noexcept {
      for (; free > 0 && !waiting.empty(); --free, waiting.pop_front()) waiting.front()->close();
    }

    std::size_t free;
    std::list<rondo::detail::Semaphore*> waiting;
  };

  struct Entry {
    explicit Entry(std::shared_ptr<Queue> owner)
        : queue(std::move(owner)), position(queue->waiting.insert(queue->waiting.end(), &gate)) {
      queue->admit();
    }
    Entry(const Entry&) = delete;
    ~Entry() {
      if (gate.closed()) {
        ++queue->free;
      } else {
        queue->waiting.erase(position);
      }
      queue->admit();
    }

    rondo::detail::Semaphore gate{0};  // Closing it lets the waiter through.
    std::shared_ptr<Queue> queue;
    std::list<rondo::detail::Semaphore*>::iterator position;
  };

  std::shared_ptr<Queue> queue_;
};

}  // namespace rondo::dag::detail
