rondo_test(topology SOURCES topology_test.cpp LIBRARIES rondo::topology nlohmann_json::nlohmann_json
  PROGRAMS rondo)
