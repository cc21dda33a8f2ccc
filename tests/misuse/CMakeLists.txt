foreach(edition 1 2)
  add_executable(edition_${edition} edition.cpp)
  target_compile_definitions(edition_${edition} PRIVATE EDITION=${edition})
  target_link_libraries(edition_${edition} PRIVATE rondo::collectives)
endforeach()

rondo_test(misuse SOURCES misuse_test.cpp PROGRAMS rondo edition_1 edition_2)
set(folders "$<TARGET_PROPERTY:rondo_graph,INTERFACE_INCLUDE_DIRECTORIES>")
target_compile_definitions(misuse_test PRIVATE
  COMPILER="${CMAKE_CXX_COMPILER}" INCLUDE_PATH="$<JOIN:${folders},:>")
