#pragma once
#include <map>
#include <memory>
#include <typeindex>

namespace rondo::detail {

/// One object of each type, made when it is first asked for. Higher rooms keep their state in one.
class Services {
 public:
  template <class T, class... Args>
  T& get(Args&&... args) {
    std::shared_ptr<void>& held = objects_[typeid(T)];
    if (!held) held = std::make_shared<T>(std::forward<Args>(args)...);
    return *static_cast<T*>(held.get());
  }
  void clear() noexcept { objects_.clear(); }

 private:
  std::map<std::type_index, std::shared_ptr<void>> objects_;
};

}  // namespace rondo::detail
