find_package(Catch2 REQUIRED)

add_library(test_support STATIC support/main.cpp)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC Catch2::Catch2 fmt::fmt rondo::runtime)

# Tests are light on arithmetic and heavy on templates, so optimising them only costs time.
add_compile_options(-O0)
target_compile_options(test_support PRIVATE -O0)

# One test program, NAME_test, from SOURCES, linked to LIBRARIES.
function(rondo_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE test_support ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()
