rondo_room(runtime error.cpp)
target_include_directories(rondo_runtime SYSTEM PUBLIC "$<BUILD_INTERFACE:${ASIO_INCLUDE_DIR}>")
target_link_libraries(rondo_runtime PUBLIC Threads::Threads PRIVATE fmt::fmt PkgConfig::sodium)
add_subdirectory(launch)
