# libfabric is loaded when it is first used, so a build needs only its headers.
option(RONDO_FABRIC "Build the libfabric transport, if libfabric's headers are found" ON)
find_path(FABRIC_INCLUDE_DIR rdma/fabric.h)

if(RONDO_FABRIC AND FABRIC_INCLUDE_DIR)
  set(fabric endpoint.cpp fabric_link.cpp library.cpp provider.cpp stream.cpp wakeup.cpp)
  target_include_directories(rondo_runtime SYSTEM PRIVATE "${FABRIC_INCLUDE_DIR}")
  target_link_libraries(rondo_runtime PRIVATE ${CMAKE_DL_LIBS})
else()
  set(fabric absent.cpp)
endif()
list(APPEND fabric shared_file.cpp)
list(TRANSFORM fabric PREPEND transport/fabric/)
rondo_units(rondo_runtime fabric)
