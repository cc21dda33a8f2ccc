rondo_test(net WAITS
  UNIT bounds_test.cpp deadlock_test.cpp layers_test.cpp membership_test.cpp rank_set_test.cpp
    tls_test.cpp
  LIBRARIES rondo::collectives)
target_compile_definitions(net_test PRIVATE RONDO_SOURCE="${PROJECT_SOURCE_DIR}")
