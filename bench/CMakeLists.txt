set(MPI_CXX_SKIP_MPICXX ON)
# Debian's plain mpicxx is whichever MPI was installed last.
set(MPI_EXECUTABLE_SUFFIX .openmpi)
find_package(MPI REQUIRED COMPONENTS CXX)
pkg_check_modules(mpich REQUIRED IMPORTED_TARGET mpich)
find_library(GLOO_LIBRARY gloo REQUIRED)
find_library(CAF_LIBRARY caf_core REQUIRED)

# All that compare.py runs.
add_custom_target(bench)
add_dependencies(bench rondo rondo-split)

# The program NAME, from drivers/NAME.cpp or another SOURCE there, and the libraries that follow. A
# peer's templates are compiled in its driver, so drivers get all that the compiler can do for this
# machine.
function(rondo_driver name)
  cmake_parse_arguments(PARSE_ARGV 1 driver "" SOURCE "")
  if(NOT driver_SOURCE)
    set(driver_SOURCE ${name}.cpp)
  endif()
  add_executable(${name} drivers/${driver_SOURCE})
  target_link_libraries(${name} PRIVATE Threads::Threads ${driver_UNPARSED_ARGUMENTS})
  target_compile_options(${name} PRIVATE -O3 -march=native)
  add_dependencies(bench ${name})
endfunction()

rondo_driver(openmpi_collectives SOURCE mpi_collectives.cpp MPI::MPI_CXX)
rondo_driver(mpich_collectives SOURCE mpi_collectives.cpp PkgConfig::mpich)
target_compile_definitions(mpich_collectives PRIVATE MPICH_SKIP_MPICXX)
rondo_driver(bare_allreduce)
rondo_driver(gloo_allreduce "${GLOO_LIBRARY}")
rondo_driver(openmpi_pingpong MPI::MPI_CXX)
rondo_driver(caf_actors "${CAF_LIBRARY}")
rondo_driver(openmpi_start MPI::MPI_CXX)

set(open_mpi_5 "${PROJECT_SOURCE_DIR}/.cache/openmpi5")
if(EXISTS "${open_mpi_5}/lib/libmpi.so")
  rondo_driver(openmpi5_collectives SOURCE mpi_collectives.cpp "${open_mpi_5}/lib/libmpi.so")
  target_include_directories(openmpi5_collectives SYSTEM PRIVATE "${open_mpi_5}/include")
endif()

set(intel_mpi "${PROJECT_SOURCE_DIR}/.cache/impi")
if(EXISTS "${intel_mpi}/lib/libmpi.so")
  rondo_driver(intelmpi_collectives SOURCE mpi_collectives.cpp "${intel_mpi}/lib/libmpi.so")
  target_include_directories(intelmpi_collectives SYSTEM PRIVATE "${intel_mpi}/include")
  target_compile_definitions(intelmpi_collectives PRIVATE MPICH_SKIP_MPICXX)
endif()

# rondo's own are built as any user's program would be.
foreach(name delay_line rondo_actors rondo_communities rondo_death rondo_partition rondo_pingpong
    rondo_predict rondo_scale rondo_start)
  add_executable(${name} drivers/${name}.cpp)
  target_link_libraries(${name} PRIVATE rondo::rondo fmt::fmt)
  add_dependencies(bench ${name})
endforeach()
