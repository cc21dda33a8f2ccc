# The loops that touch every row.
set(rows
  book.cpp generators.cpp columns/column.cpp columns/held.cpp columns/npy_column.cpp columns/pages.cpp
  columns/rows.cpp columns/spelling.cpp columns/spool.cpp cut/csr.cpp formats/npy_edges.cpp
  formats/table_writer.cpp formats/text/row_reader.cpp formats/text/table_parser.cpp
  ids/directory.cpp ids/key_writer.cpp ids/marks.cpp ids/name_batches.cpp ids/names.cpp
  shuffle/table.cpp store/survey.cpp)
set(mincut
  bisection/bisection.cpp bisection/splitting.cpp bisection/two_way.cpp coarsening/clustering.cpp
  coarsening/contraction.cpp edge_reader.cpp finest.cpp levels/builder.cpp levels/graph.cpp
  levels/level.cpp levels/sieve.cpp mincut.cpp multilevel.cpp refinement/assignment.cpp
  refinement/jet.cpp refinement/quota.cpp refinement/rebalancing.cpp refinement/selection.cpp)
list(TRANSFORM mincut PREPEND cut/mincut/)
set(sample
  catalog.cpp draw.cpp neighborhood.cpp plan.cpp recycler.cpp routing.cpp row_cache.cpp
  row_copies.cpp sampling.cpp service.cpp ../sampler.cpp)
list(TRANSFORM sample PREPEND sample/)
rondo_room(graph columns/ids.cpp)
rondo_units(rondo_graph rows mincut sample)
target_link_libraries(rondo_graph
  PUBLIC rondo::collectives
  PRIVATE fmt::fmt hwy::hwy "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>"
    ZLIB::ZLIB PkgConfig::xxhash)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Counting bits and comparing 64-bit lanes, which processors have had since 2011.
  target_compile_options(rondo_graph PRIVATE -mpopcnt -msse4.2)
endif()
# At -Og, g++ cannot inline all that xxHash 0.8.2 and later demand.
target_compile_definitions(rondo_graph PRIVATE $<$<NOT:$<CONFIG:Release>>:XXH_NO_INLINE_HINTS=1>)
# A fused multiply-add rounds otherwise, and the cut must be the same on every machine.
target_compile_options(rondo_graph PRIVATE -ftree-vectorize -ffp-contract=off)

# The rest runs once a block, a file or a job. It is optimised a little all the same, as the linker may
# pick its copy of a library template for the loops above.
set(within_a_rank
  array.cpp input.cpp part.cpp store.cpp columns/file.cpp columns/format.cpp columns/naming.cpp
  columns/npy.cpp columns/weights.cpp formats/description.cpp formats/source_files.cpp formats/text/dialect.cpp
  formats/text/labels.cpp formats/text/layout.cpp formats/text/preamble.cpp
  formats/text/text_file.cpp ids/raw_graph.cpp shuffle/outputs.cpp store/assembly.cpp
  store/manifest.cpp)
set(across_ranks
  fetch.cpp partition.cpp cut/advice.cpp cut/balance.cpp cut/placer.cpp formats/batches.cpp formats/files.cpp
  formats/text/classes.cpp formats/text/reading.cpp ids/numbering.cpp ids/renumbering.cpp shuffle/lookup.cpp
  shuffle/owner.cpp shuffle/progress.cpp shuffle/records.cpp
  shuffle/shipment.cpp shuffle/context.cpp shuffle/worker.cpp
  store/publishing.cpp)
add_library(rondo_graph_steps OBJECT ../io/staged_folder.cpp)
rondo_units(rondo_graph_steps within_a_rank across_ranks)
rondo_expose(rondo_graph_steps PRIVATE partition/graph)
rondo_expose(rondo_graph_steps PRIVATE partition/io)
target_compile_options(rondo_graph_steps PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(rondo_graph_steps
  PRIVATE rondo::collectives fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB PkgConfig::xxhash)
target_sources(rondo_graph PRIVATE $<TARGET_OBJECTS:rondo_graph_steps>)
