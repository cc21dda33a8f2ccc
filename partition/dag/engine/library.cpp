#include <rondo/partition/dag/engine/arena.hpp>
#include <rondo/partition/dag/engine/library.hpp>
#include <rondo/partition/dag/engine/session.hpp>

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>

namespace rondo::dag::detail {
namespace {

/// That of ONNX Runtime 1.21, the first in which kernels share the weights that they pack.
constexpr std::uint32_t kApiVersion = 21;

[[noreturn]] void cannot_load(const std::string& why) {
  throw Error(
      Code::unsupported,
      fmt::format(
          "ONNX Runtime cannot be loaded ({}); run 'pip install onnxruntime', and unless rondo is "
          "from pip too, set RONDO_ONNXRUNTIME to that package's capi/libonnxruntime.so.*",
          why));
}

void* open_library() {
  // Its makers' builds otherwise report to them over the internet.
  ::setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  const char* chosen = std::getenv("RONDO_ONNXRUNTIME");
  const bool is_chosen = chosen != nullptr && *chosen != 0;
  void* found = ::dlopen(is_chosen ? chosen : "libonnxruntime.so.1", RTLD_NOW);
  if (found == nullptr) cannot_load(::dlerror());
  return found;
}

Library load() {
  const auto entry =
      reinterpret_cast<decltype(&OrtGetApiBase)>(::dlsym(open_library(), "OrtGetApiBase"));
  if (entry == nullptr) cannot_load(::dlerror());
  const OrtApi* api = entry()->GetApi(kApiVersion);
  if (api == nullptr) cannot_load(fmt::format("{} is before 1.21", entry()->GetVersionString()));
  const auto check = [api](OrtStatus* status) {
    if (status != nullptr) cannot_load(api->GetErrorMessage(status));
  };

  static OrtMemoryInfo* memory = nullptr;
  static OrtAllocator allocator{};
  check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
  allocator.version = kApiVersion;
  allocator.Alloc = allocator.Reserve = [](OrtAllocator*, std::size_t bytes) {
    return Arena::instance().allocate(bytes);
  };
  allocator.Free = [](OrtAllocator*, void* block) { Arena::instance().deallocate(block); };
  allocator.Info = [](const OrtAllocator*) -> const OrtMemoryInfo* { return memory; };

  Library library{.api = api, .memory = memory, .allocator = &allocator};
  // What it would log also comes back as an error.
  check(api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "rondo", &library.environment));
  check(api->RegisterAllocator(library.environment, &allocator));
  return library;
}

/// Drops each "file.cc:12 void function(int) const [with T = int] " from a message.
std::string without_source_code(std::string message) {
  const auto end_of_brackets = [&](std::size_t at, char open, char close) {
    for (int depth = 0; at < message.size(); ++at) {
      depth += message[at] == open ? 1 : 0;
      if (message[at] == close && --depth == 0) return at + 1;
    }
    return at;
  };
  for (const char* ending : {".cc:", ".h:"}) {
    for (std::size_t at = 0; (at = message.find(ending, at)) != std::string::npos; ++at) {
      const std::size_t start = message.find_last_of(" :", at) + 1;
      std::size_t end = message.find_first_not_of("0123456789", message.find(':', at) + 1);
      if (end == std::string::npos || message[end] != ' ' || message[end - 1] == ':') continue;
      const bool has_signature = message.find("onnxruntime::", end) < message.find('(', end);
      end = has_signature ? end_of_brackets(end, '(', ')') : message.find(' ', end + 1);
      if (end == std::string::npos) continue;
      if (message.compare(end, 6, " const") == 0) end += 6;
      if (message.compare(end, 7, " [with ") == 0) end = end_of_brackets(end, '[', ']');
      message.erase(start, end + 1 - start);
      at = start;
    }
  }
  return message;
}

}  // namespace

const Library& Library::instance() {
  static const Library one = load();
  return one;
}

void check(OrtStatus* status) {
  if (status == nullptr) return;
  std::string message = without_source_code(ort().GetErrorMessage(status));
  // Callers name the file, or have made it themselves.
  if (const std::size_t end = message.find(" failed:");
      message.starts_with("Load model from ") && end != std::string::npos) {
    message.erase(0, end + 8);
  }
  ort().ReleaseStatus(status);
  message.erase(message.find_last_not_of(" \n") + 1);
  throw Error(Code::bad_input, message);
}

std::optional<std::string> lack_of_engine() try {
  Library::instance();
  return std::nullopt;
} catch (const Error& error) {
  return error.what();
}

}  // namespace rondo::dag::detail
