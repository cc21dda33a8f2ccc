#include <rondo/partition/dag/io/onnx/symbols.hpp>

#include <cmath>
#include <functional>

namespace rondo::dag::detail {
namespace {

/// Reads a formula by recursive descent. Whatever it cannot work out is NaN.
class Formula {
 public:
  using Lookup = std::function<double(const std::string&)>;

  static double evaluate(std::string_view text, const Lookup& lookup) {
    constexpr std::size_t kLongest = 1000;  // Brackets take room on the stack.
    Formula formula(text, lookup);
    const double value = text.size() <= kLongest ? formula.sum() : NAN;
    return formula.take("") && formula.rest_.empty() ? value : NAN;
  }

 private:
  Formula(std::string_view text, const Lookup& lookup) : rest_(text), lookup_(lookup) {}

  bool take(std::string_view sign) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }
  double sum() {
    for (double value = product();;) {
      if (take("+")) {
        value += product();
      } else if (take("-")) {
        value -= product();
      } else {
        return value;
      }
    }
  }
  double product() {
    for (double value = factor();;) {
      if (take("*")) {
        value *= factor();
      } else if (take("//") || take("/")) {
        value = std::floor(value / factor());
      } else if (take("%")) {
        value = std::fmod(value, factor());
      } else {
        return value;
      }
    }
  }
  double factor() {
    if (take("-")) return -factor();
    if (take("(") || take("floor(")) {
      const double value = sum();
      return take(")") ? value : NAN;
    }
    const std::string word(rest_.substr(0, rest_.find_first_of(" +-*/%()")));
    rest_.remove_prefix(word.size());
    if (word.empty()) return NAN;
    const bool is_number = word.find_first_not_of("0123456789") == std::string::npos;
    return is_number ? std::strtod(word.c_str(), nullptr) : lookup_(word);
  }

  std::string_view rest_;
  const Lookup& lookup_;
};

}  // namespace

std::vector<std::string> names_in(const std::string& symbol) {
  std::vector<std::string> names;
  const double value = Formula::evaluate(symbol, [&](const std::string& name) {
    names.push_back(name);
    return 1 << 10;
  });
  return std::isnan(value) ? std::vector{symbol} : names;
}

std::optional<std::int64_t> value_of(const std::string& symbol,
                                     const std::map<std::string, std::int64_t>& sizes) {
  if (sizes.contains(symbol)) return sizes.at(symbol);
  const double value = Formula::evaluate(symbol, [&](const std::string& name) {
    return sizes.contains(name) ? static_cast<double>(sizes.at(name)) : NAN;
  });
  if (!(value >= 0 && value < 0x1p53)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

}  // namespace rondo::dag::detail
