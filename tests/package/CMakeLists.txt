rondo_test(package UNIT guest_test.cpp package_test.cpp PROGRAMS rondo rondo-split)

# Users' programs are built as this tree is, so that sanitizers see the contract's programs too.
set(flags "${CMAKE_CXX_FLAGS}")
if(RONDO_SANITIZE)
  string(APPEND flags " -fsanitize=${RONDO_SANITIZE} -fno-sanitize-recover=all")
endif()
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/toolchain.cmake" "
set(CMAKE_CXX_COMPILER [[${CMAKE_CXX_COMPILER}]] CACHE FILEPATH \"\")
set(CMAKE_MAKE_PROGRAM [[${CMAKE_MAKE_PROGRAM}]] CACHE FILEPATH \"\")
set(CMAKE_CXX_FLAGS [[${flags}]] CACHE STRING \"\")
")
target_compile_definitions(package_test PRIVATE
  CMAKE="${CMAKE_COMMAND}" CTEST="${CMAKE_CTEST_COMMAND}" GENERATOR="${CMAKE_GENERATOR}"
  TOOLCHAIN="${CMAKE_CURRENT_BINARY_DIR}/toolchain.cmake" BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" RUNTIME_LIBRARY="$<TARGET_FILE:rondo_runtime>")
# It is long, so it starts early.
set_tests_properties(package PROPERTIES COST 100)

# installs.sh builds this program. Here it is only declared, for clang-tidy.
add_library(installed_job OBJECT EXCLUDE_FROM_ALL user/job.cpp)
target_link_libraries(installed_job PRIVATE rondo::rondo)
