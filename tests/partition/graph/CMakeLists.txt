rondo_test(graph
  SOURCES jobs.cpp reference.cpp
    book_test.cpp partition_test.cpp programs_test.cpp store_test.cpp text_test.cpp
  LIBRARIES rondo::graph
  PROGRAMS rondo pagerank)
