add_executable(elastic_rank elastic_rank.cpp career.cpp)
target_include_directories(elastic_rank PRIVATE ..)
target_link_libraries(elastic_rank PRIVATE rondo::collectives fmt::fmt)

rondo_test(elastic
  UNIT admit_test.cpp checkpoint_test.cpp processes_test.cpp steps_test.cpp ../cluster/hosts.cpp
    ../cluster/job.cpp
  SOURCES career.cpp
  LIBRARIES rondo::collectives nlohmann_json::nlohmann_json
  PROGRAMS rondo elastic_rank)
