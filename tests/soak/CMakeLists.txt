# What `./x soak` runs. Only that builds it.
set(soak elastic.cpp journal.cpp main.cpp real.cpp simulated.cpp usage.cpp workload.cpp
  ../collectives/trial.cpp ../elastic/career.cpp ../support/process.cpp ../support/temporary_folder.cpp)
add_executable(soak EXCLUDE_FROM_ALL)
rondo_units(soak soak)
add_dependencies(soak rondo)
target_include_directories(soak PRIVATE ..)
target_compile_definitions(soak PRIVATE RONDO_PROGRAM_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_link_libraries(soak PRIVATE rondo::graph rondo_launcher fmt::fmt)
# Unoptimised, working out the serial answers would take most of a run.
target_compile_options(soak PRIVATE -Og)
if(has_fabric)
  target_compile_definitions(soak PRIVATE RONDO_SOAK_FABRIC)
endif()
