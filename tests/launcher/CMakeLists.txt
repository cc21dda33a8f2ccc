add_executable(faulty_rank faulty_rank.cpp)
target_link_libraries(faulty_rank PRIVATE rondo::collectives)

set(launcher_sources
  binding_test.cpp ending_test.cpp output_test.cpp real_ranks_test.cpp start_test.cpp
  terminal_test.cpp)
rondo_test(launcher SOURCES LIBRARIES rondo_launcher PROGRAMS rondo faulty_rank)
rondo_units(launcher_test launcher_sources)
target_compile_definitions(launcher_test PRIVATE
  HAS_HWLOC=$<AND:$<BOOL:${RONDO_HWLOC}>,$<BOOL:${hwloc_FOUND}>>)
