# Every source file here is part of the command. command.hpp shows how to add a subcommand.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rondo ${sources})
rondo_expose(rondo PRIVATE tools)
target_link_libraries(rondo PRIVATE
  rondo::rondo rondo_launcher CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# The parser runs once, and optimising it would double the time that it takes to compile.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS "RONDO_VERSION=\"${PROJECT_VERSION}\"" COMPILE_OPTIONS -O0)
