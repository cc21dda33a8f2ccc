# bin/rondo, the libraries, their headers, and a package that still works after it is moved.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/rondo")
set(header_folder "${CMAKE_INSTALL_INCLUDEDIR}/rondo")

install(TARGETS rondo rondo-split)
install(TARGETS rondo_all rondo_runtime rondo_topology rondo_collectives rondo_graph rondo_dag rondo_dag_io
  EXPORT rondo INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES rondo.hpp DESTINATION "${header_folder}")
install(DIRECTORY runtime topology collectives partition DESTINATION "${header_folder}"
  FILES_MATCHING PATTERN "*.hpp" PATTERN "launcher*" EXCLUDE PATTERN "coordinator.hpp" EXCLUDE
  PATTERN "node_lines.hpp" EXCLUDE)

install(EXPORT rondo NAMESPACE rondo:: FILE rondoTargets.cmake DESTINATION "${package_folder}")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/rondoConfigVersion.cmake"
  COMPATIBILITY SameMinorVersion)
install(FILES cmake/rondoConfig.cmake cmake/old_gcc.cmake
  "${PROJECT_BINARY_DIR}/rondoConfigVersion.cmake" DESTINATION "${package_folder}")
