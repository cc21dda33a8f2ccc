#include <rondo/partition/dag/io/onnx/values.hpp>

#include <algorithm>
#include <cstring>

namespace rondo::dag::detail {
namespace {

using Elements = std::vector<Element>;
using Number = long double;
using Proto = onnx::TensorProto;

bool is_integer(int type) { return type == Proto::INT64 || type == Proto::INT32; }

/// Real numbers are followed only as far as Resize's scales need.
bool is_worth_following(int type, const Dims& dims) {
  if (is_integer(type) || type == Proto::BOOL) return element_count(dims) <= 256;
  return (type == Proto::FLOAT || type == Proto::DOUBLE) && element_count(dims) <= 8;
}

template <class T, class Field>
Elements decode(const std::string& raw, const Field& typed) {
  Elements elements;
  for (std::size_t at = 0; at + sizeof(T) <= raw.size(); at += sizeof(T)) {
    T value;
    std::memcpy(&value, raw.data() + at, sizeof(T));
    elements.push_back({static_cast<Number>(value)});
  }
  for (const auto value : typed) elements.push_back({static_cast<Number>(value)});
  return elements;
}

Elements elements_of(const Proto& tensor, const std::string& raw) {
  switch (tensor.data_type()) {
    case Proto::INT64: return decode<std::int64_t>(raw, tensor.int64_data());
    case Proto::INT32: return decode<std::int32_t>(raw, tensor.int32_data());
    case Proto::BOOL: return decode<std::uint8_t>(raw, tensor.int32_data());
    case Proto::FLOAT: return decode<float>(raw, tensor.float_data());
    case Proto::DOUBLE: return decode<double>(raw, tensor.double_data());
    default: return {};
  }
}

Number as_type(Number number, int type) {
  if (std::isnan(number) || std::abs(number) > 0x1p63L) return NAN;
  if (type == Proto::BOOL) return number != 0 ? 1 : 0;
  if (is_integer(type)) return std::trunc(number);
  return type == Proto::FLOAT ? static_cast<float>(number) : static_cast<double>(number);
}

const std::map<std::string, Number (*)(Number, Number)>& arithmetic() {
  static const std::map<std::string, Number (*)(Number, Number)> by_name = {
      {"Add", [](Number a, Number b) { return a + b; }},
      {"Sum", [](Number a, Number b) { return a + b; }},
      {"ReduceSum", [](Number a, Number b) { return a + b; }},
      {"Sub", [](Number a, Number b) { return a - b; }},
      {"Mul", [](Number a, Number b) { return a * b; }},
      {"ReduceProd", [](Number a, Number b) { return a * b; }},
      {"Div", [](Number a, Number b) { return a / b; }},
      {"Mod", [](Number a, Number b) -> Number { return a < 0 || b <= 0 ? NAN : std::fmod(a, b); }},
      {"Pow", [](Number a, Number b) { return std::pow(a, b); }},
      {"Min", [](Number a, Number b) { return std::min(a, b); }},
      {"ReduceMin", [](Number a, Number b) { return std::min(a, b); }},
      {"Max", [](Number a, Number b) { return std::max(a, b); }},
      {"ReduceMax", [](Number a, Number b) { return std::max(a, b); }},
      {"Equal", [](Number a, Number b) -> Number { return a == b; }},
      {"Less", [](Number a, Number b) -> Number { return a < b; }},
      {"LessOrEqual", [](Number a, Number b) -> Number { return a <= b; }},
      {"Greater", [](Number a, Number b) -> Number { return a > b; }},
      {"GreaterOrEqual", [](Number a, Number b) -> Number { return a >= b; }},
      {"And", [](Number a, Number b) -> Number { return a != 0 && b != 0; }},
      {"Or", [](Number a, Number b) -> Number { return a != 0 || b != 0; }}};
  return by_name;
}

const std::map<std::string, Number (*)(Number)>& functions() {
  static const std::map<std::string, Number (*)(Number)> by_name = {
      {"Neg", [](Number a) { return -a; }},
      {"Abs", [](Number a) { return std::abs(a); }},
      {"Floor", [](Number a) { return std::floor(a); }},
      {"Ceil", [](Number a) { return std::ceil(a); }},
      {"Sqrt", [](Number a) { return std::sqrt(a); }},
      {"Reciprocal", [](Number a) { return 1 / a; }},
      {"Not", [](Number a) -> Number { return a == 0; }}};
  return by_name;
}

Element combine(const std::string& op, const Element& a, const Element& b) {
  if (a.is_known() && b.is_known()) return {arithmetic().at(op)(a.number, b.number)};
  if (op == "Equal" && !a.symbol.empty() && b.number < 0) return {0};  // No size is negative.
  return {};
}

/// The element at `index`, where a tensor of fewer or shorter dimensions is broadcast.
Element element_at(const Fact& fact, const Dims& index) {
  const auto& dims = fact.type.tensor_type().shape().dim();
  if (!fact.elements || dims.size() > std::ssize(index)) return {};
  std::int64_t flat = 0;
  for (int axis = 0; axis < dims.size(); ++axis) {
    const std::int64_t dim = dims[axis].dim_value();
    const std::int64_t at = dim == 1 ? 0 : index[index.size() - dims.size() + axis];
    if (at < 0 || at >= dim) return {};
    flat = flat * dim + at;
  }
  return (*fact.elements)[flat];
}

Element element_of(const onnx::TensorShapeProto::Dimension& dim) {
  return dim.has_dim_value() ? Element{static_cast<Number>(dim.dim_value())}
                             : Element{NAN, dim.dim_param()};
}

/// Works out one element of a node's output at a time. An index that is out of range throws
/// `std::out_of_range`, and a missing number `std::bad_optional_access`.
class Evaluator {
 public:
  Evaluator(const onnx::NodeProto& node, const Inputs& inputs) : node_(node), inputs_(inputs) {}

  Element at(const Dims& index, std::int64_t flat, std::int64_t count) const {
    const std::string& op = node_.op_type();
    if (op == "Identity" || op == "Reshape" || op == "Squeeze" || op == "Unsqueeze" ||
        op == "Flatten" || op == "Cast" || op == "CastLike") {
      return input(0).elements.value().at(flat);
    }
    if (op == "Expand") return element_at(input(0), index);
    if (op == "ConstantOfShape") return filling();
    if (op == "Shape") return shape(flat);
    if (op == "Size") return {static_cast<Number>(element_count(dims(0)))};
    if (op == "Gather") return gather(index);
    if (op == "Concat") return concat(index);
    if (op == "Slice") return slice(index);
    if (op == "Transpose") return transpose(index);
    if (op == "Range") return {scalar(0) + static_cast<Number>(flat) * scalar(2)};
    if (op == "Where") {
      const Element condition = element_at(input(0), index);
      if (!condition.is_known()) return {};
      return element_at(input(condition.number != 0 ? 1 : 2), index);
    }
    if (const auto found = functions().find(op); found != functions().end()) {
      const Element operand = element_at(input(0), index);
      return operand.is_known() ? Element{found->second(operand.number)} : Element{};
    }
    if (!arithmetic().contains(op)) return {};
    Elements operands;
    if (!op.starts_with("Reduce")) {
      for (std::size_t i = 0; i < inputs_.size(); ++i)
        operands.push_back(element_at(input(i), index));
    } else if (count == 1) {
      operands = input(0).elements.value();
    }
    Element result = operands.at(0);
    for (std::size_t i = 1; i < operands.size(); ++i) result = combine(op, result, operands[i]);
    return result;
  }

 private:
  bool has_input(std::size_t i) const { return i < inputs_.size() && inputs_[i] != nullptr; }
  const Fact& input(std::size_t i) const {
    if (!has_input(i)) throw std::out_of_range("an input is left out");
    return *inputs_[i];
  }
  Dims dims(std::size_t i) const { return dims_of(input(i).type).value(); }
  Number scalar(std::size_t i) const { return input(i).elements.value().at(0).number; }
  static std::int64_t from_start(std::int64_t at, std::int64_t size) {
    return at < 0 ? at + size : at;
  }
  /// A list that old opsets give as an attribute, and new ones as an input.
  Dims list(const char* name, std::size_t i) const {
    if (const auto* attribute = attribute_of(node_, name)) {
      return {attribute->ints().begin(), attribute->ints().end()};
    }
    return has_input(i) ? input(i).integers().value() : Dims();
  }

  Element filling() const {
    const onnx::AttributeProto* value = attribute_of(node_, "value");
    return value == nullptr ? Element{0} : elements_of(value->t(), value->t().raw_data()).at(0);
  }

  Element shape(std::int64_t flat) const {
    const auto& all = input(0).type.tensor_type().shape().dim();
    const std::int64_t start = from_start(int_attribute(node_, "start", 0), all.size());
    const std::int64_t axis = std::clamp<std::int64_t>(start, 0, all.size()) + flat;
    return axis < all.size() ? element_of(all[static_cast<int>(axis)]) : Element{};
  }

  Element gather(Dims index) const {
    const Dims from = dims(0);
    const std::int64_t axis = from_start(int_attribute(node_, "axis", 0), std::ssize(from));
    const std::int64_t size = from.at(axis);
    const std::int64_t rank = std::ssize(dims(1));
    if (axis + rank > std::ssize(index)) return {};
    const auto first = index.begin() + axis;
    const Element chosen = element_at(input(1), {first, first + rank});
    if (!(chosen.number >= -size && chosen.number < size)) return {};
    index.insert(index.erase(first, first + rank),
                 from_start(static_cast<std::int64_t>(chosen.number), size));
    return element_at(input(0), index);
  }

  Element concat(Dims index) const {
    const std::int64_t axis = from_start(int_attribute(node_, "axis", 0), std::ssize(index));
    std::size_t i = 0;
    for (; index.at(axis) >= dims(i).at(axis); ++i) index[axis] -= dims(i)[axis];
    return element_at(input(i), index);
  }

  Element slice(Dims index) const {
    const Dims from = dims(0);
    const Dims starts = list("starts", 1);
    const Dims axes = list("axes", 3);
    const Dims steps = list("steps", 4);
    for (std::size_t i = 0; i < starts.size(); ++i) {
      const std::size_t axis = axes.empty() ? i : from_start(axes.at(i), std::ssize(from));
      const std::int64_t size = from.at(axis);
      const std::int64_t step = steps.empty() ? 1 : std::clamp(steps.at(i), -size, size);
      const std::int64_t start = std::max<std::int64_t>(from_start(starts[i], size), 0);
      index.at(axis) = std::min(start, size - 1) + index.at(axis) * step;
    }
    return element_at(input(0), index);
  }

  Element transpose(const Dims& index) const {
    const Dims order = list("perm", 1);
    Dims from(index.rbegin(), index.rend());
    for (std::size_t i = 0; i < order.size(); ++i) from.at(order[i]) = index.at(i);
    return element_at(input(0), from);
  }

  const onnx::NodeProto& node_;
  const Inputs& inputs_;
};

}  // namespace

std::optional<Dims> Fact::integers() const {
  if (!elements) return std::nullopt;
  Dims numbers;
  for (const Element& element : *elements) {
    if (!(element.number >= -0x1p63L && element.number < 0x1p63L)) return std::nullopt;
    numbers.push_back(static_cast<std::int64_t>(element.number));
  }
  return numbers;
}

std::optional<onnx::TensorProto> Fact::as_tensor() const {
  const std::optional<Dims> whole = integers();
  if (!whole) return std::nullopt;
  Proto tensor;
  tensor.set_data_type(type.tensor_type().elem_type());
  for (const auto& dim : type.tensor_type().shape().dim()) tensor.add_dims(dim.dim_value());
  for (std::size_t i = 0; i < whole->size(); ++i) {
    switch (tensor.data_type()) {
      case Proto::INT64: tensor.add_int64_data((*whole)[i]); break;
      case Proto::FLOAT: tensor.add_float_data(static_cast<float>((*elements)[i].number)); break;
      case Proto::DOUBLE: tensor.add_double_data(static_cast<double>((*elements)[i].number)); break;
      default: tensor.add_int32_data(static_cast<std::int32_t>((*whole)[i]));
    }
  }
  return tensor;
}

Fact fact_of(const Proto& tensor, const ExternalWeights& weights) {
  Fact fact{type_of(tensor), {}, stored_size(tensor)};
  const Dims dims(tensor.dims().begin(), tensor.dims().end());
  if (!is_worth_following(tensor.data_type(), dims)) return fact;
  fact.elements = elements_of(
      tensor, tensor.data_location() == Proto::EXTERNAL ? weights.load(tensor) : tensor.raw_data());
  if (fact.elements->size() != element_count(dims)) {
    bad_model("the values of the constant " + tensor.name() + " do not match its shape");
  }
  return fact;
}

Fact fact_of(const onnx::AttributeProto& value, const ExternalWeights& weights) {
  if (value.has_t()) return fact_of(value.t(), weights);
  if (value.has_sparse_tensor()) return {type_of(value.sparse_tensor())};
  Proto tensor;
  const std::string& name = value.name();
  if (name.ends_with('s')) {
    tensor.add_dims(value.ints_size() + value.floats_size() + value.strings_size());
  }
  tensor.set_data_type(name.starts_with("value_int")     ? Proto::INT64
                       : name.starts_with("value_float") ? Proto::FLOAT
                                                         : Proto::STRING);
  *tensor.mutable_int64_data() = value.ints();
  *tensor.mutable_float_data() = value.floats();
  *tensor.mutable_string_data() = value.strings();
  if (name == "value_int") tensor.add_int64_data(value.i());
  if (name == "value_float") tensor.add_float_data(value.f());
  if (name == "value_string") tensor.add_string_data(value.s());
  return fact_of(tensor, weights);
}

std::optional<Elements> evaluate(const onnx::NodeProto& node, const Inputs& inputs,
                                 const onnx::TypeProto& type) try {
  const int element_type = type.tensor_type().elem_type();
  const std::optional<Dims> dims = dims_of(type);
  if (!dims || !is_worth_following(element_type, *dims)) return std::nullopt;
  const auto count = static_cast<std::int64_t>(element_count(*dims));
  const Evaluator evaluator(node, inputs);
  Elements elements;
  Dims index(dims->size());
  for (std::int64_t flat = 0; flat < count; ++flat) {
    Element& element = elements.emplace_back(evaluator.at(index, flat, count));
    element.number = as_type(element.number, element_type);
    if (!is_integer(element_type)) element.symbol.clear();
    for (std::size_t axis = index.size(); axis-- > 0 && ++index[axis] == (*dims)[axis];) {
      index[axis] = 0;
    }
  }
  return elements;
} catch (const std::out_of_range&) {
  return std::nullopt;
} catch (const std::bad_optional_access&) {
  return std::nullopt;
}

}  // namespace rondo::dag::detail
