#pragma once
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/wire/heap_bytes.hpp>
#include <rondo/runtime/wire/schema.hpp>

#include <cstdint>
#include <memory>
#include <typeinfo>

// Messages, answers and actors with their types erased: all that the compiled runtime sees of them.

namespace rondo::detail {

struct Address {
  std::int32_t rank = -1;
  std::uint32_t mailbox = 0;  ///< Its size, which is the credit that a remote sender starts with.
  std::uint64_t id = 0;

  auto operator<=>(const Address&) const = default;
};

/// An ask that waits for its answer.
struct ReplyTo {
  std::int32_t rank = -1;
  std::uint32_t hops = 0;  ///< How often the right to answer has gone on to another rank.
  std::uint64_t request = 0;

  explicit operator bool() const noexcept { return request != 0; }
};

struct MessageType;

/// A boxed value. The fields are for one that is a message, which is also the work of telling it.
class Envelope : public Deferred, public Pooled {
 public:
  /// Throws `Code::invalid_argument` if the value has no wire form.
  virtual void encode(Encoder& out) const = 0;

  /// What the message is called.
  virtual std::string subject() const = 0;

  Task<> start() final;
  std::string describe() const final;

  Address to;
  Envelope* next = nullptr;
  const MessageType* type = nullptr;
  ReplyTo reply_to;
  std::unique_ptr<Envelope> answer;  ///< What the handler returned, if it was asked.
  std::uint64_t bytes = 0;           ///< What it counts for in a mailbox.
  std::int32_t remote_sender = -1;
  /// Whether a `Reply` has the duty to answer, and not the runtime.
  bool handed_out = false;
  bool is_old = false;  ///< It had been accepted when the program ended.
};
using EnvelopePtr = std::unique_ptr<Envelope>;

[[noreturn]] void throw_no_wire_form(const std::type_info& type);

template <class T, class... Args>
T construct(Args&&... args) {
  if constexpr (std::is_constructible_v<T, Args...>) {
    return T(std::forward<Args>(args)...);
  } else if constexpr (requires { T{std::forward<Args>(args)...}; }) {
    return T{std::forward<Args>(args)...};
  } else {
    static_assert(sizeof(T) == 0,
                  "rondo: this type cannot be made of these arguments, or only by narrowing one. "
                  "ActorOptions come first, and a deadline is timeout(limit, ref.ask<M>(...))");
    std::terminate();
  }
}

/// With a `text(value)`, it names messages whose type says too little.
template <class T>
struct SubjectOf {};

template <class T>
class Box final : public Envelope {
 public:
  template <class... Args>
  explicit Box(std::in_place_t /*tag*/, Args&&... args)
      : value(construct<T>(std::forward<Args>(args)...)) {}

  void encode(Encoder& out) const override {
    if constexpr (has_wire_form<T>()) {
      detail::encode(out, value);
    } else {
      throw_no_wire_form(typeid(T));
    }
  }
  std::string subject() const override {
    if constexpr (requires { SubjectOf<T>::text(value); }) return SubjectOf<T>::text(value);
    return name_of(typeid(T));
  }
  static EnvelopePtr decode(Decoder& in) {
    if constexpr (has_wire_form<T>()) {
      return EnvelopePtr(new Box(std::in_place, detail::decode<T>(in)));
    } else {
      throw_no_wire_form(typeid(T));
    }
  }
  static void schema(std::string& text) {
    if constexpr (has_wire_form<T>()) write_schema<T>(text);
  }

  T value;
};

template <class T, class... Args>
EnvelopePtr box(Args&&... args) {
  return EnvelopePtr(new Box<T>(std::in_place, std::forward<Args>(args)...));
}
template <class T>
T& unbox(Envelope& envelope) noexcept {
  return static_cast<Box<T>&>(envelope).value;
}

struct ValueType {
  const std::type_info* info;
  EnvelopePtr (*decode)(Decoder& in);
  void (*schema)(std::string& text);
};
template <class T>
inline constexpr ValueType value_type{&typeid(T), &Box<T>::decode, &Box<T>::schema};

/// Each function gives an empty task if it is done, and otherwise the rest of its work.
struct ActorType {
  const std::type_info* info;
  void (*destroy)(void* state);
  Task<> (*on_start)(void* state);  ///< Null if there is no such hook.
  Task<> (*on_stop)(void* state);
};

/// How one type of actor handles one type of message. Making one registers it, so that a rank can
/// handle whatever another copy of the same program may send.
struct MessageType {
  using Deliver = Task<> (*)(void* state, Envelope& envelope);

  enum class Handler : std::uint8_t {
    returns,     ///< A plain function, whose value is the answer.
    takes_slot,  ///< A plain function with a `Reply`.
    waits,       ///< A coroutine of either kind.
  };

  MessageType(const ActorType& actor, const ValueType& message, const ValueType& answer,
              Deliver deliver, Handler handler);
  MessageType(const MessageType&) = delete;
  MessageType& operator=(const MessageType&) = delete;
  ~MessageType();

  /// Null if this program has no such pair. Types in unnamed namespaces can share a name, and so a
  /// key: `actor`, if it is known, tells them apart.
  static const MessageType* find(std::uint64_t key, const ActorType* actor);

  /// Such as "Counter's handler of Add". Any thread may call it.
  static std::string describe_handler(std::uint32_t number);

  const ActorType& actor;
  const ValueType& message;
  const ValueType& answer;
  Deliver deliver;
  Handler handler;
  std::uint64_t key;     ///< Of the actor's and the message's names.
  std::uint32_t schema;  ///< Of the message's and the answer's fields.
  std::uint16_t number;  ///< In this process, from 1.
};

}  // namespace rondo::detail
