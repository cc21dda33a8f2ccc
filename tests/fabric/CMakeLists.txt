# Every suite runs on the fabric, so the providers are part of the tests' support.
if(NOT has_fabric)
  target_sources(test_support PRIVATE no_providers.cpp)
  return()
endif()
target_sources(test_support PRIVATE demanding.cpp providers.cpp)
target_include_directories(test_support SYSTEM PUBLIC "${FABRIC_INCLUDE_DIR}")

rondo_test(fabric UNIT fabric_test.cpp rma_test.cpp strangers_test.cpp
  LIBRARIES rondo::collectives PROGRAMS rondo)
