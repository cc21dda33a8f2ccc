add_executable(observed_rank observed_rank.cpp)
target_link_libraries(observed_rank PRIVATE rondo::collectives)

add_executable(operated_rank operated_rank.cpp)
target_link_libraries(operated_rank PRIVATE rondo::collectives fmt::fmt)

rondo_test(inside UNIT metrics_test.cpp operating_test.cpp trace_test.cpp waits_test.cpp
  LIBRARIES rondo::collectives nlohmann_json::nlohmann_json
  PROGRAMS rondo observed_rank operated_rank)
