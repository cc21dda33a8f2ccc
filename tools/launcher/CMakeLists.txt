file(GLOB launcher CONFIGURE_DEPENDS *.cpp)
add_library(rondo_launcher STATIC)
rondo_expose(rondo_launcher PUBLIC tools/launcher)
rondo_units(rondo_launcher launcher)
target_compile_definitions(rondo_launcher PRIVATE ${private_asio})
target_link_libraries(rondo_launcher PUBLIC rondo::runtime PRIVATE fmt::fmt)

# Only hwloc's headers are used here. The library is loaded by `--bind`.
if(has_hwloc)
  target_include_directories(rondo_launcher SYSTEM PRIVATE ${hwloc_INCLUDE_DIRS})
  target_compile_definitions(rondo_launcher PRIVATE RONDO_HWLOC_LIBRARY="libhwloc.so.15")
  target_link_libraries(rondo_launcher PRIVATE ${CMAKE_DL_LIBS})
endif()
