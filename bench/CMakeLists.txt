set(MPI_CXX_SKIP_MPICXX ON)
# Debian's plain mpicxx is whichever MPI was installed last.
set(MPI_EXECUTABLE_SUFFIX .openmpi)
find_package(MPI REQUIRED COMPONENTS CXX)
find_library(GLOO_LIBRARY gloo REQUIRED)
find_library(CAF_LIBRARY caf_core REQUIRED)

# All that compare.py runs.
add_custom_target(bench)
add_dependencies(bench rondo rondo-split)

# The program NAME, from drivers/NAME.cpp and the libraries that follow. A peer's templates are
# compiled in its driver, so drivers get all that the compiler can do for this machine.
function(rondo_driver name)
  add_executable(${name} drivers/${name}.cpp)
  target_link_libraries(${name} PRIVATE Threads::Threads ${ARGN})
  target_compile_options(${name} PRIVATE -O3 -march=native)
  add_dependencies(bench ${name})
endfunction()

rondo_driver(openmpi_allreduce MPI::MPI_CXX)
rondo_driver(gloo_allreduce "${GLOO_LIBRARY}")
rondo_driver(openmpi_pingpong MPI::MPI_CXX)
rondo_driver(caf_actors "${CAF_LIBRARY}")
rondo_driver(openmpi_start MPI::MPI_CXX)

# rondo's own are built as any user's program would be.
foreach(name rondo_actors rondo_death rondo_partition rondo_pingpong rondo_start)
  add_executable(${name} drivers/${name}.cpp)
  target_link_libraries(${name} PRIVATE rondo::rondo fmt::fmt)
  add_dependencies(bench ${name})
endforeach()
