set(files json_graph.cpp model.cpp ports.cpp report.cpp times.cpp)
file(GLOB onnx_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" onnx/*.cpp)
list(REMOVE_ITEM onnx_files onnx/absent.cpp onnx/isolation.cpp)

rondo_room(dag_io)
rondo_expose(rondo_dag_io PRIVATE runtime)
rondo_units(rondo_dag_io files)
target_link_libraries(rondo_dag_io PUBLIC rondo::dag
  PRIVATE fmt::fmt "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
# The time goes to the search, and these libraries' templates are slow to optimise.
target_compile_options(rondo_dag_io PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Checked>:-O0>)

if(has_onnx)
  rondo_units(rondo_dag_io onnx_files)
  target_sources(rondo_dag_io PRIVATE onnx/isolation.cpp)  # Its headers' macros clash with ONNX's.
  if(TARGET ONNX::onnx)
    target_link_libraries(rondo_dag_io PRIVATE ONNX::onnx)
    target_compile_definitions(rondo_dag_io PRIVATE RONDO_RECENT_ONNX)
  else()
    target_link_libraries(rondo_dag_io PRIVATE onnx)
  endif()
  target_link_libraries(rondo_dag_io PRIVATE protobuf::libprotobuf)
else()
  target_sources(rondo_dag_io PRIVATE onnx/absent.cpp)
endif()
