# The compiled parts of the Python package. pyproject.toml puts them in a wheel with rondo/.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_DOMAIN rondo NB_SUPPRESS_WARNINGS PROTECT_STACK)
set(extension
  extension/buffer.cpp extension/call.cpp extension/communicator.cpp extension/errors.cpp
  extension/graph.cpp extension/job.cpp extension/module.cpp)
rondo_units(_core extension)
target_link_libraries(_core PRIVATE rondo::rondo fmt::fmt)
target_compile_definitions(_core PRIVATE RONDO_VERSION="${PROJECT_VERSION}")
# Another module of the same process may hold its own copy of Asio, or of rondo.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

# nanobind's own sources are not ours to warn of, or to lint.
get_directory_property(libraries BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM libraries _core)
set_target_properties(${libraries} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_property(TARGET ${libraries} APPEND PROPERTY COMPILE_OPTIONS -w)

add_custom_target(python DEPENDS _core rondo rondo-split)
install(TARGETS _core LIBRARY DESTINATION rondo COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS rondo rondo-split RUNTIME DESTINATION rondo/bin COMPONENT python EXCLUDE_FROM_ALL)
