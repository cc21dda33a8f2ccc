if(NOT RONDO_BUILD_EXAMPLES)
  return()
endif()
rondo_test(examples SOURCES examples_test.cpp
  PROGRAMS rondo actors concurrency embed_asio embed_thread seeing_inside simulation supervision
    surviving)
if(libuv_FOUND)
  add_dependencies(examples_test embed_libuv)
endif()
target_compile_definitions(examples_test PRIVATE HAS_LIBUV=$<BOOL:${libuv_FOUND}>)
