rondo_room(topology topology.cpp)
target_link_libraries(rondo_topology PUBLIC rondo::runtime PRIVATE fmt::fmt)
