# Sets ONNX_FOUND. Debian's ONNX leaves protobuf for its user to find, and a recent protobuf's own
# package cannot be loaded once CMake's module has been.
if(NOT TARGET protobuf::libprotobuf)
  find_package(Protobuf CONFIG QUIET GLOBAL)
endif()
if(NOT TARGET protobuf::libprotobuf)
  find_package(Protobuf MODULE QUIET GLOBAL)
endif()
if(TARGET protobuf::libprotobuf)
  find_package(ONNX CONFIG QUIET GLOBAL)
endif()
