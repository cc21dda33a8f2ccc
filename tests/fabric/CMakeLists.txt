# Every suite runs on the fabric, so the providers are part of the tests' support.
if(NOT RONDO_FABRIC OR NOT FABRIC_INCLUDE_DIR)
  target_sources(test_support PRIVATE no_providers.cpp)
  return()
endif()
target_sources(test_support PRIVATE demanding.cpp providers.cpp)
target_include_directories(test_support SYSTEM PUBLIC "${FABRIC_INCLUDE_DIR}")

set(fabric_sources fabric_test.cpp strangers_test.cpp)
rondo_test(fabric SOURCES LIBRARIES rondo::runtime PROGRAMS rondo scenario)
rondo_units(fabric_test fabric_sources)
