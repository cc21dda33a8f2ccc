# The optional features. Each is built if its option is on and its library is found, and has_NAME
# says whether it is.
option(RONDO_FABRIC "Build the libfabric transport, if libfabric's headers are found" ON)
option(RONDO_PMIX "Join the jobs of mpirun, if PMIx's headers are found" ON)
option(RONDO_HWLOC "Support --bind, if hwloc 2's headers are found" ON)
option(RONDO_ONNX "Read and write ONNX models, if the ONNX library is found" ON)
option(RONDO_ONNXRUNTIME "Run models, if ONNX Runtime's headers are found" ON)

find_path(FABRIC_INCLUDE_DIR rdma/fabric.h)
pkg_check_modules(pmix QUIET pmix)
pkg_check_modules(hwloc QUIET hwloc>=2)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h PATHS ${ONNXRUNTIME_ROOT}/include
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(RONDO_ONNX)
  include(cmake/onnx.cmake)
endif()

function(rondo_feature result wanted found loss)
  if(${wanted} AND ${found})
    set(${result} ON PARENT_SCOPE)
  else()
    set(${result} OFF PARENT_SCOPE)
    message(STATUS "rondo: built without ${loss}")
  endif()
endfunction()

rondo_feature(has_fabric RONDO_FABRIC FABRIC_INCLUDE_DIR "libfabric, so there is no transport fabric")
rondo_feature(has_pmix RONDO_PMIX pmix_FOUND "PMIx, so programs cannot join a job of mpirun's")
rondo_feature(has_hwloc RONDO_HWLOC hwloc_FOUND "hwloc, so the launcher cannot bind ranks to cores")
rondo_feature(has_onnx RONDO_ONNX ONNX_FOUND "ONNX, so rondo split reads only JSON graphs")
rondo_feature(has_onnxruntime RONDO_ONNXRUNTIME ONNXRUNTIME_INCLUDE_DIR
  "ONNX Runtime, so models can be split but not run")
