add_executable(make_plan make_plan.cpp)
target_link_libraries(make_plan PRIVATE rondo::dag_io)
target_compile_options(make_plan PRIVATE -O0)
set_target_properties(make_plan PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)  # It has no runtime.

add_executable(next_tokens next_tokens.cpp)
target_link_libraries(next_tokens PRIVATE rondo::rondo rondo::pipeline)
target_compile_options(next_tokens PRIVATE -O0)
