# The loops that touch every row.
set(rows
  book.cpp rmat.cpp columns/column.cpp columns/held.cpp columns/npy_column.cpp columns/pages.cpp
  columns/rows.cpp columns/spool.cpp intake/npy_edges.cpp intake/table_writer.cpp
  names/directory.cpp names/key_writer.cpp
  names/marks.cpp names/name_batches.cpp names/names.cpp route/csr.cpp route/table.cpp
  text/row_reader.cpp text/spelling.cpp text/table_parser.cpp)
rondo_room(graph columns/ids.cpp)
rondo_units(rondo_graph rows)
target_link_libraries(rondo_graph
  PUBLIC rondo::collectives
  PRIVATE fmt::fmt hwy::hwy "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>"
    ZLIB::ZLIB PkgConfig::xxhash)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Counting bits and comparing 64-bit lanes, which processors have had since 2011.
  target_compile_options(rondo_graph PRIVATE -mpopcnt -msse4.2)
endif()
target_compile_options(rondo_graph PRIVATE -ftree-vectorize)

# The rest runs once a block, a file or a job. It is optimised a little all the same, as the linker may
# pick its copy of a library template for the loops above.
set(within_a_rank
  array.cpp input.cpp part.cpp store.cpp columns/format.cpp intake/description.cpp
  intake/raw_graph.cpp store/assembly.cpp store/file.cpp store/manifest.cpp store/naming.cpp
  store/npy.cpp store/outputs.cpp text/dialect.cpp text/labels.cpp text/layout.cpp
  text/preamble.cpp intake/source_files.cpp text/text_file.cpp)
set(across_ranks
  fetch.cpp partition.cpp intake/batches.cpp intake/files.cpp names/numbering.cpp
  names/renumbering.cpp route/balance.cpp route/lookup.cpp route/owner.cpp route/placement.cpp
  route/shipment.cpp route/team.cpp store/publishing.cpp text/reading.cpp)
add_library(rondo_graph_steps OBJECT ../io/staged_folder.cpp)
rondo_units(rondo_graph_steps within_a_rank across_ranks)
rondo_expose(rondo_graph_steps PRIVATE partition/graph)
rondo_expose(rondo_graph_steps PRIVATE partition/io)
target_compile_options(rondo_graph_steps PRIVATE $<IF:$<CONFIG:Release>,-O1,-O0>)
target_link_libraries(rondo_graph_steps
  PRIVATE rondo::collectives fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB PkgConfig::xxhash)
target_sources(rondo_graph PRIVATE $<TARGET_OBJECTS:rondo_graph_steps>)
