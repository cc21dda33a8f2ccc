# A conda compiler has a C library of its own, with which the system's headers cannot be mixed.
if(DEFINED ENV{CONDA_PREFIX} AND "$ENV{CONDA_PREFIX}/include" IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES
   AND NOT "/usr/include" IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  list(APPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}")
  list(APPEND CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
endif()

# What the installed libraries need is also in rondoConfig.cmake.in, rondo.pc.in and deb.cmake.
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
# <fmt/core.h> is quicker to compile than <fmt/format.h>, but fmt 12.2 took fmt::format out of it.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_package(ZLIB REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
# For code that uses asio::awaitable: Asio 1.22 does not see that clang has standard coroutines.
set(asio_coroutines ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)

if(RONDO_BUILD_EXAMPLES OR RONDO_BUILD_TESTS)
  pkg_check_modules(libuv QUIET IMPORTED_TARGET libuv)
  if(NOT libuv_FOUND)
    message(STATUS "rondo: libuv was not found, so the example and the test that use it are left out")
  endif()
endif()
