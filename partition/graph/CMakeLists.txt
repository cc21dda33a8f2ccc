set(within_a_rank
  book.cpp part.cpp rmat.cpp names/batches.cpp names/edge_spool.cpp route/held_edges.cpp
  store/array.cpp store/file.cpp store/npy.cpp store/staging.cpp
  text/dialect.cpp text/edge_parser.cpp text/other_formats.cpp text/rows.cpp
  text/share_reader.cpp text/spelling.cpp)
set(across_ranks
  partition.cpp names/bitmap.cpp names/directory.cpp names/numbering.cpp
  route/owner.cpp route/placement.cpp route/team.cpp text/reading.cpp)

rondo_room(graph store/manifest.cpp)
rondo_units(rondo_graph within_a_rank across_ranks)
target_link_libraries(rondo_graph
  PUBLIC rondo::collectives
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

# The manifest is written once, and optimising the JSON library doubles the time to compile it.
set_source_files_properties(store/manifest.cpp PROPERTIES COMPILE_OPTIONS -O0)
