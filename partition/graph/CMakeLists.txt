add_library(rondo_graph INTERFACE)
add_library(rondo::graph ALIAS rondo_graph)
target_link_libraries(rondo_graph INTERFACE rondo::runtime)
