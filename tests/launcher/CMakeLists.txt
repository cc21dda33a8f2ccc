add_executable(faulty_rank faulty_rank.cpp)
target_link_libraries(faulty_rank PRIVATE rondo::rondo)

rondo_test(launcher
  SOURCES ending_test.cpp output_test.cpp real_ranks_test.cpp start_test.cpp terminal_test.cpp
  LIBRARIES rondo_launcher PROGRAMS rondo faulty_rank)
