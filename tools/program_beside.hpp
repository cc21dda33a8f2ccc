#pragma once
#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <string>

namespace rondo::tools {

/// The path of a program that is installed beside this one. Throws if it is missing.
inline std::string program_beside(const std::string& name) {
  std::string path = std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
  if (::access(path.c_str(), F_OK) == 0) return path;
  throw std::runtime_error(path + " is missing; build the target " + name);
}

}  // namespace rondo::tools
