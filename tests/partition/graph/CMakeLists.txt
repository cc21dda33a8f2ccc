rondo_test(graph
  SOURCES jobs.cpp
  UNIT reference.cpp batches_test.cpp book_test.cpp files_test.cpp partition_test.cpp
    programs_test.cpp store_test.cpp text_test.cpp
  LIBRARIES rondo::graph nlohmann_json::nlohmann_json ZLIB::ZLIB
  PROGRAMS rondo pagerank)
