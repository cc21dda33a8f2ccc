#pragma once
#include <rondo/partition/dag/value.hpp>
#include <rondo/tools/command.hpp>

namespace rondo::tools {

/// The two sides of an option such as --input image=cat.npy.
inline std::pair<std::string, std::string> name_and_file(const std::string& setting) {
  const std::size_t sign = setting.find('=');
  if (sign == std::string::npos)
    throw UsageError("--input takes NAME=FILE.npy, not '" + setting + "'");
  return {setting.substr(0, sign), setting.substr(sign + 1)};
}

inline dag::Values read_inputs(const std::vector<std::string>& settings) {
  dag::Values inputs;
  for (const std::string& setting : settings) {
    const auto [name, file] = name_and_file(setting);
    if (inputs.contains(name)) throw UsageError("--input gives " + name + " twice");
    inputs[name] = dag::Value::read_npy(file);
  }
  return inputs;
}

}  // namespace rondo::tools
