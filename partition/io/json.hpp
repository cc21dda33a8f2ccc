#pragma once
#include <nlohmann/json.hpp>

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace rondo::io {

/// Refuses what a JSON parser lets by: a key that replaces an earlier one unseen, and nesting that
/// would overflow the stack of whatever walks the result.
class JsonCheck final : public nlohmann::json_sax<nlohmann::json> {
 public:
  static constexpr std::size_t kDeepest = 64;

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(std::size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }

  bool start_object(std::size_t /*size*/) override {
    if (open_.size() == kDeepest) throw std::runtime_error("it is nested over 64 deep");
    open_.emplace_back();
    return true;
  }
  bool key(string_t& name) override {
    if (open_.back().insert(name).second) return true;
    throw std::runtime_error("the key " + nlohmann::json(name).dump() + " is given twice");
  }
  bool end_object() override {
    open_.pop_back();
    return true;
  }
  bool parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                   const nlohmann::json::exception& failure) override {
    const std::string why = failure.what();  // It starts with a code, in brackets.
    throw std::runtime_error(why.substr(why.find(' ') + 1, 300));
  }

 private:
  std::vector<std::set<std::string>> open_;
};

/// To be called before a file of JSON is read. Throws `std::runtime_error` if it is too large.
inline void check_json_size(std::uint64_t bytes) {
  if (bytes > std::uint64_t{1} << 30) throw std::runtime_error("it is over 1 GiB");
}

/// Comments are allowed. Throws `std::runtime_error`, saying what is wrong.
inline nlohmann::json parse_json(const std::string& text) {
  JsonCheck check;
  nlohmann::json::sax_parse(text, &check, nlohmann::json::input_format_t::json, true, true);
  return nlohmann::json::parse(text, nullptr, true, true);
}

}  // namespace rondo::io
