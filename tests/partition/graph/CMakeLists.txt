rondo_test(graph
  SOURCES jobs.cpp
  UNIT reference.cpp batches_test.cpp book_test.cpp files_test.cpp format_test.cpp ids_test.cpp
    known_inputs_test.cpp meaning_test.cpp mincut_test.cpp partition_test.cpp
    programs_test.cpp sampler_test.cpp staging_test.cpp store_test.cpp text_test.cpp
  LIBRARIES rondo::graph hwy::hwy nlohmann_json::nlohmann_json ZLIB::ZLIB
  PROGRAMS rondo halo_features pagerank sample_neighbors)
rondo_expose(graph_test PRIVATE partition/io)
target_compile_definitions(graph_test PRIVATE HERE="${CMAKE_CURRENT_SOURCE_DIR}")
# It is long, so it starts early.
set_tests_properties(graph PROPERTIES COST 150)
