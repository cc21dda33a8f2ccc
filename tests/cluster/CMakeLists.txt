add_executable(scenario fatal_lock.cpp scenario.cpp)
target_link_options(scenario PRIVATE LINKER:--export-dynamic-symbol=pthread_spin_unlock)
target_link_libraries(scenario PRIVATE rondo::collectives ${CMAKE_DL_LIBS})

rondo_test(cluster WAITS
  UNIT admission_test.cpp failure_test.cpp hosts.cpp job.cpp launchers_test.cpp network_test.cpp
  PROGRAMS rondo scenario)
