add_executable(summing_rank summing_rank.cpp)
target_link_libraries(summing_rank PRIVATE rondo::collectives)

pkg_check_modules(ompi QUIET IMPORTED_TARGET ompi-c)
find_program(OPEN_MPI_RUN NAMES mpirun.openmpi mpirun)
set(mpirun "")
if(ompi_FOUND AND pmix_FOUND AND OPEN_MPI_RUN)
  set(mpirun "${OPEN_MPI_RUN}")
  target_link_libraries(summing_rank PRIVATE PkgConfig::ompi)
  target_compile_definitions(summing_rank PRIVATE RONDO_TEST_MPI OMPI_SKIP_MPICXX)
endif()

rondo_test(launchers WAITS UNIT detection_test.cpp joining_test.cpp mpirun_test.cpp nodes_test.cpp
  PROGRAMS rondo summing_rank)
target_compile_definitions(launchers_test PRIVATE RONDO_MPIRUN="${mpirun}")
