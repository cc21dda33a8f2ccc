add_executable(scenario scenario.cpp)
target_link_libraries(scenario PRIVATE rondo::collectives)

set(cluster_sources admission_test.cpp failure_test.cpp hosts.cpp job.cpp launchers_test.cpp
  network_test.cpp)
rondo_test(cluster SOURCES PROGRAMS rondo scenario)
rondo_units(cluster_test cluster_sources)
