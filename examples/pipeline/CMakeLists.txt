add_executable(pipeline pipeline.cpp stages.cpp)
target_link_libraries(pipeline PRIVATE rondo::runtime fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(stages.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(make_plan make_plan.cpp)
target_link_libraries(make_plan PRIVATE rondo::dag_io)
target_compile_options(make_plan PRIVATE -O0)
