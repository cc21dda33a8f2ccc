#pragma once

namespace rondo::detail {

/// A place in a List, which is left on destruction. An object is in one list for each Tag.
template <class Tag = void>
class Listed {
 public:
  Listed() = default;
  Listed(const Listed&) = delete;
  Listed& operator=(const Listed&) = delete;
  ~Listed() { unlink(); }

  bool linked() const noexcept { return next_ != this; }
  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  template <class, class>
  friend class List;
  Listed* previous_ = this;
  Listed* next_ = this;
};

/// An intrusive list: it owns nothing, never allocates, and a member can leave in constant time.
template <class T, class Tag = void>
class List {
 public:
  /// Looks one ahead, so the member that it points at may leave.
  class Iterator {
   public:
    explicit Iterator(Listed<Tag>* at) : at_(at), next_(at->next_) {}
    T& operator*() const { return static_cast<T&>(*at_); }
    Iterator& operator++() { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    Listed<Tag>* at_;
    Listed<Tag>* next_;
  };

  bool empty() const noexcept { return !head_.linked(); }
  T& front() const noexcept { return static_cast<T&>(*head_.next_); }
  T& back() const noexcept { return static_cast<T&>(*head_.previous_); }

  void push_back(T& item) noexcept {
    Listed<Tag>& node = item;
    node.previous_ = head_.previous_;
    node.next_ = &head_;
    head_.previous_->next_ = &node;
    head_.previous_ = &node;
  }
  void push_front(T& item) noexcept {
    Listed<Tag>& node = item;
    node.previous_ = &head_;
    node.next_ = head_.next_;
    head_.next_->previous_ = &node;
    head_.next_ = &node;
  }
  T& pop_front() noexcept {
    T& item = front();
    head_.next_->unlink();
    return item;
  }

  Iterator begin() const { return Iterator(head_.next_); }
  Iterator end() const { return Iterator(&head_); }

 private:
  mutable Listed<Tag> head_;
};

}  // namespace rondo::detail
