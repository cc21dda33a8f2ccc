rondo_test(embedding SOURCES asio_test.cpp background_test.cpp lifetime_test.cpp polled_test.cpp
  LIBRARIES rondo::runtime)
target_compile_definitions(embedding_test PRIVATE ASIO_NO_DEPRECATED ${asio_coroutines})
if(libuv_FOUND)
  target_sources(embedding_test PRIVATE libuv_test.cpp)
  target_link_libraries(embedding_test PRIVATE PkgConfig::libuv)
endif()
set_tests_properties(embedding PROPERTIES
  ENVIRONMENT "TSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/suppressions.txt'")
