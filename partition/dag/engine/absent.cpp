#include <rondo/partition/dag/engine/session.hpp>

namespace rondo::dag::detail {

std::optional<std::string> lack_of_engine() {
  return "this rondo was built without ONNX Runtime; install its headers (conda-forge: "
         "onnxruntime-cpp) and build it again";
}

Session::Session(const std::filesystem::path& /*model*/, const SessionOptions& /*options*/) {
  throw Error(Code::unsupported, *lack_of_engine());
}

Values Session::run(const Values& /*inputs*/) const { return {}; }

}  // namespace rondo::dag::detail
