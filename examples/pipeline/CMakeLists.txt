add_executable(pipeline pipeline.cpp stages.cpp)
target_link_libraries(pipeline PRIVATE rondo::runtime fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(stages.cpp PROPERTIES COMPILE_OPTIONS -O0)
