add_executable(pagerank pagerank.cpp)
target_link_libraries(pagerank PRIVATE rondo::rondo fmt::fmt)
