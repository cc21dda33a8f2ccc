add_executable(faulty_rank faulty_rank.cpp)
target_link_libraries(faulty_rank PRIVATE rondo::collectives)

rondo_test(launcher WAITS
  UNIT binding_test.cpp ending_test.cpp output_test.cpp real_ranks_test.cpp start_test.cpp
    terminal_test.cpp
  LIBRARIES rondo_launcher PROGRAMS rondo faulty_rank)
target_compile_definitions(launcher_test PRIVATE HAS_HWLOC=$<BOOL:${has_hwloc}>)
