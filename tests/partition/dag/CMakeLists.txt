rondo_test(dag
  UNIT check_test.cpp command_test.cpp onnx_test.cpp search_test.cpp shared_models_test.cpp
  SOURCES pipeline_test.cpp reference.cpp
  LIBRARIES rondo::dag_io rondo::pipeline rondo::rondo nlohmann_json::nlohmann_json
  PROGRAMS rondo rondo-split)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
if(TARGET make_plan)
  add_dependencies(dag_test make_plan next_tokens)
endif()
string(LENGTH "${RONDO_SANITIZE}" is_sanitized)  # A comma in it would end the expression below.
target_compile_definitions(dag_test PRIVATE
  HAS_ONNX=$<BOOL:${has_onnx}> HAS_ONNXRUNTIME=$<BOOL:${has_onnxruntime}>
  IS_SANITIZED="$<BOOL:${is_sanitized}>" HAS_EXAMPLES=$<TARGET_EXISTS:make_plan>
  ONNX_PYTHON="${PROJECT_SOURCE_DIR}/.cache/onnx/bin/python" HERE="${CMAKE_CURRENT_SOURCE_DIR}")
