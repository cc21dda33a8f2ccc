# Builds the folder EXAMPLES, of an earlier release, against an installed rondo.
cmake_minimum_required(VERSION 3.25)
project(earlier_examples CXX)

find_package(rondo 0.1 REQUIRED COMPONENTS dag_io)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
set(asio_coroutines ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)

add_subdirectory("${EXAMPLES}" examples)
