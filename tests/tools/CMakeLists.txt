file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
rondo_test(tools SOURCES ${sources} LIBRARIES nlohmann_json::nlohmann_json PROGRAMS rondo rondo-split)
target_compile_definitions(tools_test PRIVATE
  RONDO_VERSION="${PROJECT_VERSION}" RONDO_X="${PROJECT_SOURCE_DIR}/x")
foreach(room tools collectives)
  rondo_expose(tools_test PRIVATE ${room})
endforeach()
