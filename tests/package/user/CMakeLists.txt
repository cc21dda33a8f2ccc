# A user's project. It takes rondo from the git repository RONDO_URL, or else from where it is installed.
cmake_minimum_required(VERSION 3.25)
project(user CXX)

if(RONDO_URL)
  include(FetchContent)
  FetchContent_Declare(rondo GIT_REPOSITORY "${RONDO_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(rondo)
else()
  find_package(rondo 0.1 REQUIRED)
endif()

add_executable(job job.cpp)
target_link_libraries(job PRIVATE rondo::rondo)
