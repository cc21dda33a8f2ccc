# Makes PATH, a file or folder of the source tree, includable as <rondo/PATH> by TARGET and by what
# links to it. Each target has an include folder of its own, so an include that points the wrong
# way between rooms is not found.
function(rondo_expose target scope path)
  set(root "${PROJECT_BINARY_DIR}/include/${target}")
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY "${root}/rondo/${parent}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${path}" "${root}/rondo/${path}" SYMBOLIC)
  target_include_directories(${target} ${scope} "$<BUILD_INTERFACE:${root}>")
endfunction()

# Declares the current folder as the library rondo::NAME, built from the sources that follow.
function(rondo_room name)
  add_library(rondo_${name} ${ARGN})
  add_library(rondo::${name} ALIAS rondo_${name})
  set_target_properties(rondo_${name} PROPERTIES EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH $ORIGIN)
  target_compile_features(rondo_${name} PUBLIC cxx_std_20)
  target_compile_options(rondo_${name} PRIVATE ${room_optimisation})
  file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  rondo_expose(rondo_${name} PUBLIC "${path}")
endfunction()

# Adds to TARGET the sources in each of the named lists. A list is compiled as one unit, which reads
# the headers once. RONDO_UNITY turns that off, for tools that look at one file.
function(rondo_units target)
  foreach(unit IN LISTS ARGN)
    target_sources(${target} PRIVATE ${${unit}})
    set_source_files_properties(${${unit}} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RONDO_UNITY} UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
