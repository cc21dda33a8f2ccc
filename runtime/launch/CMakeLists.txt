# Only PMIx's headers are used here. The library is loaded if a launcher turns out to need it.
if(has_pmix)
  list(TRANSFORM pmix_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pmix_includes)
  set_source_files_properties(pmix.cpp TARGET_DIRECTORY rondo_runtime PROPERTIES
    COMPILE_OPTIONS "${pmix_includes}"
    COMPILE_DEFINITIONS "RONDO_PMIX_FOLDER=\"${pmix_LIBDIR}\"")
  target_link_libraries(rondo_runtime PRIVATE ${CMAKE_DL_LIBS})
endif()

# The launcher is a library of its own, because only the `rondo` command needs it. The rest of this
# folder is part of the runtime.
set(launcher
  launcher.cpp launcher_binding.cpp launcher_descendants.cpp launcher_hwloc.cpp launcher_keeper.cpp
  launcher_output.cpp launcher_spawn.cpp launcher_verdict.cpp)
add_library(rondo_launcher STATIC)
rondo_units(rondo_launcher launcher)
target_compile_definitions(rondo_launcher PRIVATE ${private_asio})
target_link_libraries(rondo_launcher PUBLIC rondo::runtime PRIVATE fmt::fmt)

# Likewise only hwloc's headers. The library is loaded by `--bind`.
if(has_hwloc)
  target_include_directories(rondo_launcher SYSTEM PRIVATE ${hwloc_INCLUDE_DIRS})
  target_compile_definitions(rondo_launcher PRIVATE RONDO_HWLOC_LIBRARY="libhwloc.so.15")
  target_link_libraries(rondo_launcher PRIVATE ${CMAKE_DL_LIBS})
endif()
