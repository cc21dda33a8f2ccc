# `cpack` makes one Debian package of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rondo project" CACHE STRING "The maintainer that a package names")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The rondo command, libraries, headers, and files for CMake and pkg-config.")

# dpkg-shlibdeps finds what the programs link. These are for users' programs.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(depends libasio-dev libfmt-dev libhwy-dev libssl-dev libxxhash-dev pkg-config zlib1g-dev)
# These are loaded when they are first used.
set(recommends "")
if(has_fabric)
  list(APPEND recommends libfabric1)
endif()
if(has_hwloc)
  list(APPEND recommends libhwloc15)
endif()
if(has_pmix)
  list(APPEND recommends libpmix2)
endif()
set(suggests cmake g++)
if(has_onnx)
  list(APPEND suggests libonnx-dev libprotobuf-dev)  # To link rondo::dag_io.
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
list(JOIN recommends ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
list(JOIN suggests ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)
