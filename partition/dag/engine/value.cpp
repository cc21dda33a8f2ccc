#include <rondo/partition/dag/engine/element_types.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

namespace rondo::dag {

Value::Value(std::vector<std::string> strings, Dims shape)
    : type_("string"), shape_(std::move(shape)) {
  check_count(strings.size());
  const auto kept = std::make_shared<std::vector<std::string>>(std::move(strings));
  strings_ = *kept;
  keeper_ = kept;
}

Value Value::zeros(std::string type, Dims shape) {
  if (type == "string") return {std::vector<std::string>(detail::element_count(shape)), shape};
  const std::uint64_t bytes = detail::tensor_bytes(detail::element_type_named(type), shape);
  const std::shared_ptr<void> block(std::calloc(bytes + 1, 1), std::free);
  if (!block) throw std::bad_alloc();
  return view(std::move(type), std::move(shape), block.get(), block);
}

Value Value::view(std::string type, Dims shape, const void* data,
                  std::shared_ptr<const void> keeper) {
  const int number = detail::element_type_named(type);
  Value value;
  value.type_ = detail::element_type_name(number);
  if (value.type_ == "string") throw Error(Code::invalid_argument, "strings cannot be borrowed");
  value.bytes_ = {static_cast<const std::byte*>(data), detail::tensor_bytes(number, shape)};
  value.shape_ = std::move(shape);
  value.keeper_ = std::move(keeper);
  return value;
}

Value Value::sequence(std::string type, std::vector<Value> items) {
  Value value;
  value.type_ = std::move(type);
  for (const Value& item : items) item.check_type(value.type_);
  const auto kept = std::make_shared<std::vector<Value>>(std::move(items));
  value.shape_ = {std::ssize(*kept)};
  value.items_ = kept->data();
  value.item_count_ = kept->size();
  value.is_sequence_ = true;
  value.keeper_ = kept;
  return value;
}

std::uint64_t Value::size() const noexcept {
  std::uint64_t total = bytes_.size();
  for (const std::string& text : strings_) total += text.size();
  for (const Value& item : items()) total += item.size();
  return total;
}

std::string Value::description() const {
  if (is_sequence_) return fmt::format("a sequence of {} {} tensors", item_count_, type_);
  return fmt::format("{}[{}]", type_, fmt::join(shape_, ", "));
}

void Value::check_count(std::size_t count) const {
  if (count == detail::element_count(shape_)) return;
  throw Error(Code::invalid_argument,
              fmt::format("{} elements were given for {}", count, description()));
}

void Value::check_type(const std::string& type) const {
  if (type == type_ && !is_sequence_) return;
  throw Error(Code::invalid_argument, fmt::format("the value is {}, not {}", description(), type));
}

}  // namespace rondo::dag
