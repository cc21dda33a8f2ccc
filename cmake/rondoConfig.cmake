# find_package(rondo) gives rondo::runtime, rondo::topology, rondo::collectives and rondo::graph,
# and rondo::rondo for all four. The splitter is rondo::dag, and its files are rondo::dag_io.
if(TARGET rondo::rondo)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
find_dependency(hwy)
find_dependency(ZLIB)
find_dependency(PkgConfig)
pkg_check_modules(xxhash QUIET IMPORTED_TARGET libxxhash)
pkg_check_modules(sodium QUIET IMPORTED_TARGET libsodium)
find_path(ASIO_INCLUDE_DIR asio.hpp HINTS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
if(NOT sodium_FOUND OR NOT xxhash_FOUND OR NOT ASIO_INCLUDE_DIR)
  set(rondo_FOUND FALSE)
  set(rondo_NOT_FOUND_MESSAGE
    "rondo needs libsodium, xxHash and Asio (Debian: libsodium-dev, libxxhash-dev, libasio-dev)")
  return()
endif()

# Only a program that links rondo::dag_io needs these.
find_package(Protobuf QUIET)
if(Protobuf_FOUND)
  find_package(ONNX CONFIG QUIET)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/rondoTargets.cmake")
set_property(TARGET rondo::runtime APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${ASIO_INCLUDE_DIR}")
include("${CMAKE_CURRENT_LIST_DIR}/old_gcc.cmake")
