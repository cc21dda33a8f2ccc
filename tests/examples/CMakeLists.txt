if(NOT RONDO_BUILD_EXAMPLES)
  return()
endif()
rondo_test(examples UNIT examples_test.cpp manual_test.cpp
  PROGRAMS rondo actors collectives concurrency embed_asio embed_thread from_mpi hello primes
    seeing_inside simulation supervision elastic)
if(libuv_FOUND)
  add_dependencies(examples_test embed_libuv)
endif()
target_compile_definitions(examples_test PRIVATE HAS_LIBUV=$<BOOL:${libuv_FOUND}>
  CHECKOUT="${PROJECT_SOURCE_DIR}")
