set(splitter
  check.cpp plan.cpp split.cpp
  search/advice.cpp search/best_series.cpp search/bounds.cpp search/cuts.cpp search/devices.cpp
  search/glow.cpp search/growing_part.cpp search/network.cpp search/order.cpp search/placement.cpp
  search/refine.cpp search/search.cpp search/skeleton.cpp search/skyline.cpp)

rondo_room(dag)
rondo_units(rondo_dag splitter)
target_link_libraries(rondo_dag PRIVATE fmt::fmt)

add_subdirectory(io)
