# Each folder is compiled as one unit, and uses only those before it here.
set(folders base task wire net join actor host sim)
rondo_room(runtime task/trace.cpp)
foreach(folder IN LISTS folders)
  file(GLOB ${folder} CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
    ${folder}/*.cpp ${folder}/shm/*.cpp ${folder}/tcp/*.cpp)
endforeach()
# The way of a message leads through all of these, and is quicker for being inlined.
set(tasks ${base} ${task} ${wire} ${actor})
list(REMOVE_ITEM tasks task/trace.cpp)
# Asio takes long to compile, so only one unit has it.
list(REMOVE_ITEM net net/system_socket.cpp)
list(APPEND host net/system_socket.cpp)
rondo_units(rondo_runtime tasks net join host sim)
target_include_directories(rondo_runtime SYSTEM PUBLIC "$<BUILD_INTERFACE:${ASIO_INCLUDE_DIR}>")
target_link_libraries(rondo_runtime
  PUBLIC Threads::Threads
  PRIVATE fmt::fmt OpenSSL::SSL PkgConfig::xxhash ${CMAKE_DL_LIBS}
    "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
# Asio 1.22 picks its allocator by the order of includes, so two files can disagree on how to free.
target_compile_definitions(rondo_runtime PUBLIC ASIO_DISABLE_STD_ALIGNED_ALLOC)
# The libraries hold a copy of Asio under other names, which cannot be taken for a host's.
set(private_asio ASIO_NO_DEPRECATED asio=rondo_asio asio_signal_handler=rondo_asio_signal_handler
  asio_detail_posix_thread_function=rondo_asio_thread_function)
target_compile_definitions(rondo_runtime PRIVATE ${private_asio})
set(private_asio ${private_asio} PARENT_SCOPE)
include(net/fabric/sources.cmake)

# Only PMIx's headers are used here. The library is loaded if a launcher turns out to need it.
if(has_pmix)
  list(TRANSFORM pmix_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pmix_includes)
  set_source_files_properties(join/pmix.cpp PROPERTIES
    COMPILE_OPTIONS "${pmix_includes}"
    COMPILE_DEFINITIONS "RONDO_PMIX_FOLDER=\"${pmix_LIBDIR}\"")
endif()
