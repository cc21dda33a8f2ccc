#include <rondo/runtime/actor/envelope.hpp>

#include <fmt/core.h>

#include <mutex>
#include <unordered_map>

namespace rondo::detail {

struct MessageRegistry {
  std::mutex mutex;  // A library may be loaded while ranks run.
  std::unordered_multimap<std::uint64_t, const MessageType*> by_key;
  std::uint16_t last_number = 0;
};

/// Inline and visible, so that libraries which each hold a copy of rondo share it.
inline MessageRegistry& registry() {
  static MessageRegistry instance;
  return instance;
}

namespace {

std::uint32_t schema_hash(const ValueType& message, const ValueType& answer) {
  std::string text;
  message.schema(text);
  text += '>';
  answer.schema(text);
  return static_cast<std::uint32_t>(stable_hash(text));
}

}  // namespace

MessageType::MessageType(const ActorType& actor, const ValueType& message, const ValueType& answer,
                         Deliver deliver, Handler handler)
    : actor(actor),
      message(message),
      answer(answer),
      deliver(deliver),
      handler(handler),
      key(stable_hash(fmt::format("{} {}", actor.info->name(), message.info->name()))),
      schema(schema_hash(message, answer)) {
  const std::scoped_lock lock(registry().mutex);
  registry().by_key.emplace(key, this);
  number = ++registry().last_number;
}

MessageType::~MessageType() {
  const std::scoped_lock lock(registry().mutex);
  auto it = registry().by_key.equal_range(key).first;
  while (it->second != this) ++it;
  registry().by_key.erase(it);
}

const MessageType* MessageType::find(std::uint64_t key, const ActorType* actor) {
  const std::scoped_lock lock(registry().mutex);
  const MessageType* found = nullptr;
  for (auto [it, end] = registry().by_key.equal_range(key); it != end; ++it) {
    if (found == nullptr || &it->second->actor == actor) found = it->second;
  }
  return found;
}

std::string MessageType::describe_handler(std::uint32_t number) {
  const std::scoped_lock lock(registry().mutex);
  for (const auto& [key, type] : registry().by_key) {
    if (type->number != number) continue;
    return fmt::format("{}'s handler of {}", name_of(*type->actor.info),
                       name_of(*type->message.info));
  }
  return "a handler";
}

void throw_no_wire_form(const std::type_info& type) {
  throw Error(Code::invalid_argument,
              fmt::format("{} cannot go to another rank, because it or one of its fields has no "
                          "wire form; <rondo/runtime/wire.hpp> says how to give it one",
                          name_of(type)));
}

}  // namespace rondo::detail
