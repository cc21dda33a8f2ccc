set(within_a_rank
  book.cpp part.cpp rmat.cpp names/batches.cpp names/edge_spool.cpp route/held_edges.cpp
  store/array.cpp store/file.cpp store/npy.cpp store/staging.cpp
  text/dialect.cpp text/edge_parser.cpp text/other_formats.cpp text/rows.cpp
  text/share_reader.cpp text/spelling.cpp)
set(across_ranks
  partition.cpp names/bitmap.cpp names/directory.cpp names/numbering.cpp
  route/owner.cpp route/placement.cpp route/team.cpp text/reading.cpp)

rondo_room(graph ${within_a_rank} ${across_ranks} store/manifest.cpp)
target_link_libraries(rondo_graph
  PUBLIC rondo::collectives
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

# The manifest is written once, and optimising the JSON library doubles the time to compile it.
set_source_files_properties(store/manifest.cpp PROPERTIES COMPILE_OPTIONS -O0)

# g++ compiles each group as one unit, which reads the headers once. clang keeps the files apart,
# for clang-tidy and to prove that each stands alone.
set_source_files_properties(${within_a_rank} PROPERTIES UNITY_GROUP within_a_rank)
set_source_files_properties(${across_ranks} PROPERTIES UNITY_GROUP across_ranks)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_target_properties(rondo_graph PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(rondo_graph PRIVATE -Wno-subobject-linkage)
endif()
