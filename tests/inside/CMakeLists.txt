add_executable(observed_rank observed_rank.cpp)
target_link_libraries(observed_rank PRIVATE rondo::collectives)

rondo_test(inside UNIT trace_test.cpp waits_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json PROGRAMS rondo observed_rank)
