# The launcher is a library of its own, because only the `rondo` command needs it. The rest of this
# folder is part of the runtime.
add_library(rondo_launcher STATIC
  launcher.cpp launcher_descendants.cpp launcher_keeper.cpp launcher_output.cpp launcher_spawn.cpp
  launcher_verdict.cpp)
target_compile_definitions(rondo_launcher PRIVATE ASIO_NO_DEPRECATED)
target_link_libraries(rondo_launcher PUBLIC rondo::runtime PRIVATE fmt::fmt PkgConfig::sodium)
