add_executable(make_plan make_plan.cpp)
target_link_libraries(make_plan PRIVATE rondo::dag_io)
target_compile_options(make_plan PRIVATE -O0)

add_executable(next_tokens next_tokens.cpp)
target_link_libraries(next_tokens PRIVATE rondo::rondo rondo::pipeline)
target_compile_options(next_tokens PRIVATE -O0)
