#include <rondo/partition/dag/io/source.hpp>

namespace rondo::dag::detail {

std::unique_ptr<Source> read_onnx(std::istream& /*file*/, const std::filesystem::path& /*path*/,
                                  const ReadOptions& /*options*/) {
  throw Error(Code::unsupported,
              "this rondo was built without ONNX, so it reads only .json graphs; install the ONNX "
              "library (Debian: libonnx-dev and libprotobuf-dev) and build it again");
}

}  // namespace rondo::dag::detail
