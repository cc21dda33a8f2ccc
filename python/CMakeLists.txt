# The compiled parts of the Python package. pyproject.toml puts them in a wheel with rondo/.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# One build serves every Python from 3.11 on. For that, nanobind's own library is a package apart.
nanobind_add_module(_core BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11 NOMINSIZE
  NB_DOMAIN rondo NB_SUPPRESS_WARNINGS PROTECT_STACK)
set(extension
  extension/buffer.cpp extension/call.cpp extension/communicator.cpp extension/elastic.cpp
  extension/errors.cpp extension/graph.cpp extension/graph_arrays.cpp extension/job.cpp
  extension/module.cpp extension/pipeline.cpp extension/sampler.cpp extension/tensor_view.cpp)
set(actors
  extension/actors/actor_system.cpp extension/actors/calls.cpp extension/actors/pickle.cpp
  extension/actors/python_actor.cpp extension/actors/thread_pool.cpp
  extension/completion_queue.cpp extension/operating.cpp)
rondo_units(_core extension actors)
target_link_libraries(_core PRIVATE rondo::rondo rondo::pipeline fmt::fmt)
target_compile_definitions(_core PRIVATE RONDO_VERSION="${PROJECT_VERSION}")
# Another module of the same process may hold its own copy of Asio, or of rondo.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

add_custom_target(python DEPENDS _core rondo rondo-split)
install(TARGETS _core LIBRARY DESTINATION rondo COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS rondo rondo-demo rondo-split RUNTIME DESTINATION rondo/bin COMPONENT python EXCLUDE_FROM_ALL)
