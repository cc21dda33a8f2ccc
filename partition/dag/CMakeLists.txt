set(splitter
  check.cpp plan.cpp split.cpp
  search/advice.cpp search/best_series.cpp search/bounds.cpp search/cuts.cpp search/devices.cpp
  search/glow.cpp search/growing_part.cpp search/network.cpp search/order.cpp search/placement.cpp
  search/refine.cpp search/search.cpp search/skeleton.cpp search/skyline.cpp)
set(engine engine/arena.cpp engine/element_types.cpp engine/files.cpp engine/npy.cpp engine/value.cpp)

rondo_room(dag ../io/staged_folder.cpp)
rondo_expose(rondo_dag PRIVATE partition/io)
rondo_expose(rondo_dag PRIVATE runtime)
target_link_libraries(rondo_dag
  PRIVATE fmt::fmt PkgConfig::xxhash ${CMAKE_DL_LIBS} "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
if(has_onnxruntime)
  list(APPEND engine engine/library.cpp engine/session.cpp)
  target_include_directories(rondo_dag SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
else()
  list(APPEND engine engine/absent.cpp)
endif()
rondo_units(rondo_dag splitter engine)

add_subdirectory(io)
add_subdirectory(pipeline)
