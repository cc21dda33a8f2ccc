find_package(Catch2 REQUIRED)

# Tests are light on arithmetic and heavy on templates, so optimising them only costs time.
add_compile_options(-O0)

cmake_path(SET default_shared NORMALIZE "${PROJECT_SOURCE_DIR}/../shared")
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC)
rondo_units(test_support support_sources)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC Catch2::Catch2WithMain fmt::fmt rondo::runtime)
target_compile_definitions(test_support PRIVATE
  RONDO_PROGRAM_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" RONDO_DEFAULT_SHARED="${default_shared}")

# One test program, NAME_test, linked to LIBRARIES. PROGRAMS are the targets it runs. The sources in
# UNIT are compiled and linted as one, so their names must not clash; each of SOURCES is on its own,
# and pays again for the headers. A suite that mostly WAITS runs beside those that fill the cores.
function(rondo_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "WAITS" "" "UNIT;SOURCES;LIBRARIES;PROGRAMS")
  add_executable(${name}_test ${arg_SOURCES})
  if(arg_UNIT)
    set(tests ${arg_UNIT})
    rondo_units(${name}_test tests)
  endif()
  target_link_libraries(${name}_test PRIVATE test_support ${arg_LIBRARIES})
  if(arg_PROGRAMS)
    add_dependencies(${name}_test ${arg_PROGRAMS})
  endif()
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT
    "LSAN_OPTIONS=print_suppressions=0:suppressions='${PROJECT_SOURCE_DIR}/tests/leaks.supp'")
  # `./x test` gives ctest two of these for each core, and one more.
  if(arg_WAITS)
    set_tests_properties(${name} PROPERTIES PROCESSORS 1 COST 200)
  else()
    set_tests_properties(${name} PROPERTIES PROCESSORS 2)
  endif()
endfunction()

# Each folder here with a CMakeLists.txt is a suite, and so is each room's under partition/.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt partition/*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
