# A conda compiler has a C library of its own, with which the system's headers cannot be mixed.
if(DEFINED ENV{CONDA_PREFIX} AND "$ENV{CONDA_PREFIX}/include" IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES
   AND NOT "/usr/include" IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  list(APPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}")
  list(APPEND CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
endif()

# What the installed libraries need is also in rondoConfig.cmake.in, rondo.pc.in and deb.cmake.
find_package(Threads REQUIRED)
foreach(package CLI11 fmt hwy nlohmann_json PkgConfig ZLIB)
  find_package(${package} QUIET)
endforeach()
find_package(OpenSSL 3 QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(xxhash QUIET IMPORTED_TARGET libxxhash)
endif()
find_path(ASIO_INCLUDE_DIR asio.hpp)

# All that is missing is named at once, each by its Debian package.
set(results CLI11_FOUND fmt_FOUND hwy_FOUND nlohmann_json_FOUND PkgConfig_FOUND ZLIB_FOUND
  OpenSSL_FOUND xxhash_FOUND ASIO_INCLUDE_DIR)
set(packages libcli11-dev libfmt-dev libhwy-dev nlohmann-json3-dev pkg-config zlib1g-dev
  libssl-dev libxxhash-dev libasio-dev)
set(missing "")
foreach(result package IN ZIP_LISTS results packages)
  if(NOT ${result})
    string(APPEND missing " ${package}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "rondo cannot be built, as libraries are missing. On Debian:\n"
    "  apt-get install${missing}\n"
    "For other systems, and for a wheel that needs none, see docs/installing.md.")
endif()

# <fmt/core.h> is quicker to compile than <fmt/format.h>, but fmt 12.2 took fmt::format out of it.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
# For code that uses asio::awaitable: Asio 1.22 does not see that clang has standard coroutines.
set(asio_coroutines ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)

if(RONDO_BUILD_EXAMPLES OR RONDO_BUILD_TESTS)
  pkg_check_modules(libuv QUIET IMPORTED_TARGET libuv)
  if(NOT libuv_FOUND)
    message(STATUS "rondo: libuv was not found, so the example and the test that use it are left out")
  endif()
endif()
