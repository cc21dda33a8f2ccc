rondo_test(dag
  UNIT check_test.cpp command_test.cpp search_test.cpp shared_models_test.cpp
  SOURCES reference.cpp
  LIBRARIES rondo::dag_io nlohmann_json::nlohmann_json
  PROGRAMS rondo rondo-split)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2)
if(TARGET pipeline)
  add_dependencies(dag_test make_plan pipeline)
endif()
target_compile_definitions(dag_test PRIVATE
  HAS_ONNX=$<BOOL:${has_onnx}> HAS_PIPELINE=$<TARGET_EXISTS:pipeline>
  ONNX_PYTHON="${PROJECT_SOURCE_DIR}/.cache/onnx/bin/python" HERE="${CMAKE_CURRENT_SOURCE_DIR}")
