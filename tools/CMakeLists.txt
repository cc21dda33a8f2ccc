add_subdirectory(launcher)

add_library(rondo_main OBJECT main.cpp)
rondo_expose(rondo_main PUBLIC tools)
target_link_libraries(rondo_main PUBLIC fmt::fmt PRIVATE CLI11::CLI11)
# The parser runs once, and optimising it would double the time that it takes to compile.
target_compile_options(rondo_main PRIVATE -O0)
target_compile_definitions(rondo_main PRIVATE RONDO_VERSION="${PROJECT_VERSION}"
  HAS_FABRIC=$<BOOL:${has_fabric}> HAS_PMIX=$<BOOL:${has_pmix}> HAS_HWLOC=$<BOOL:${has_hwloc}>
  HAS_ONNX=$<BOOL:${has_onnx}> HAS_ONNXRUNTIME=$<BOOL:${has_onnxruntime}>)

# Every other source file here is part of the command. command.hpp shows how to add a subcommand.
file(GLOB sources CONFIGURE_DEPENDS *.cpp top/*.cpp)
# The benchmark is apart, so that the other subcommands do not change how it is optimised.
list(FILTER sources EXCLUDE REGEX "/(main|bench).cpp$")
add_executable(rondo bench.cpp)
rondo_units(rondo sources)
target_link_libraries(rondo PRIVATE
  rondo_main rondo::rondo rondo::pipeline rondo_launcher nlohmann_json::nlohmann_json)
rondo_expose(rondo PRIVATE partition/io)

# What `rondo split` hands over to.
add_executable(rondo-split split/program.cpp)
target_link_libraries(rondo-split PRIVATE rondo_main rondo::dag_io)

# What `rondo demo` runs.
add_executable(rondo-demo ../examples/pagerank/pagerank.cpp)
target_link_libraries(rondo-demo PRIVATE rondo::rondo fmt::fmt)
add_dependencies(rondo rondo-demo)
