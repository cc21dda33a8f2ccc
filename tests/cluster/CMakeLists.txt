add_executable(scenario scenario.cpp)
target_link_libraries(scenario PRIVATE rondo::collectives)

rondo_test(cluster WAITS
  UNIT admission_test.cpp cable.cpp encryption_test.cpp failure_test.cpp hosts.cpp job.cpp
    launchers_test.cpp network_test.cpp
  PROGRAMS rondo scenario)
