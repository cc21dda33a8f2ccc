# What the installed libraries need is also listed in rondoConfig.cmake.
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
# For code that uses asio::awaitable: Asio 1.22 does not see that clang has standard coroutines.
set(asio_coroutines ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)

if(RONDO_BUILD_EXAMPLES OR RONDO_BUILD_TESTS)
  pkg_check_modules(libuv QUIET IMPORTED_TARGET libuv)
  if(NOT libuv_FOUND)
    message(STATUS "rondo: libuv was not found, so the example and the test that use it are left out")
  endif()
endif()
