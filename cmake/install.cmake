# bin/rondo, the libraries, their headers, and packages for CMake and pkg-config that still work
# after the prefix is moved.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/rondo")

if(BUILD_SHARED_LIBS)
  file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_property(TARGET rondo rondo-demo rondo-split APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
endif()
install(TARGETS rondo rondo-demo rondo-split)
install(TARGETS rondo_all rondo_runtime rondo_topology rondo_collectives rondo_graph rondo_dag
  rondo_pipeline EXPORT rondo INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS rondo_dag_io EXPORT rondo_dag_io)
install(CODE "
  set(rondo_source [[${PROJECT_SOURCE_DIR}]])
  set(rondo_header_folder [[${CMAKE_INSTALL_INCLUDEDIR}/rondo]])")
install(SCRIPT cmake/install_headers.cmake)
install(FILES LICENSE TYPE DOC RENAME copyright)

install(EXPORT rondo NAMESPACE rondo:: FILE rondoTargets.cmake DESTINATION "${package_folder}")
install(EXPORT rondo_dag_io NAMESPACE rondo:: FILE rondoDagIoTargets.cmake
  DESTINATION "${package_folder}")
configure_file(cmake/rondoConfig.cmake.in rondoConfig.cmake @ONLY)
# A later release keeps all that an earlier one made public.
write_basic_package_version_file("${PROJECT_BINARY_DIR}/rondoConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/old_gcc.cmake cmake/onnx.cmake "${PROJECT_BINARY_DIR}/rondoConfig.cmake"
  "${PROJECT_BINARY_DIR}/rondoConfigVersion.cmake" DESTINATION "${package_folder}")

file(RELATIVE_PATH pc_to_headers
  "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/rondo.pc.in rondo.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/rondo.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
