#pragma once
#include <rondo/runtime/task/permits.hpp>

#include <list>
#include <memory>

namespace rondo::dag::detail {

/// A semaphore that one joins without waiting, so that the order does not depend on the scheduler.
class Line {
  struct Entry;

 public:
  /// It leaves the line when its last copy is gone.
  class Place {
   public:
    Task<> admitted(const char* what) const { co_await entry_->gate.take(what); }

   private:
    friend Line;
    std::shared_ptr<Entry> entry_;
  };

  /// Admits that many at a time.
  explicit Line(std::size_t width) : queue_(std::make_shared<Queue>(width)) {}

  Place join() const {
    Place place;
    place.entry_ = std::make_shared<Entry>(queue_);
    return place;
  }

 private:
  struct Queue {
    explicit Queue(std::size_t width) : free(width) {}
    void admit() noexcept {
      for (; free > 0 && !waiting.empty(); --free, waiting.pop_front()) waiting.front()->close();
    }

    std::size_t free;
    std::list<rondo::detail::Permits*> waiting;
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

    rondo::detail::Permits gate{0};  // Closing it lets the waiter through.
    std::shared_ptr<Queue> queue;
    std::list<rondo::detail::Permits*>::iterator position;
  };

  std::shared_ptr<Queue> queue_;
};

}  // namespace rondo::dag::detail
