# Flags for rondo's own code. None of them reaches a program that links to it.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Whatever an enclosing project prefers: a host and its libraries must find one and the same rondo.
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_VISIBILITY_INLINES_HIDDEN OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# -O3 compiles a third longer and runs no faster: the hot loops are vectorised by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
# The build type Checked keeps assertions. It is compiled for longer than it is run, so only the
# rooms are optimised, and only so far that the property tests are quick.
set(CMAKE_CXX_FLAGS_CHECKED "-O0 -g1")
if(NOT RONDO_SANITIZE MATCHES fuzzer)
  set(room_optimisation $<$<CONFIG:Checked>:-Og>)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # It blames every std::stable_sort for a call inside libstdc++ 12. g++ reports the real cases.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(--param=ggc-min-heapsize=786432)  # Collecting garbage less saves a tenth.
endif()
if(RONDO_WERROR)
  add_compile_options(-Werror)
endif()
if(RONDO_SANITIZE)
  add_compile_options(-fsanitize=${RONDO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # This check opens a pipe, and raises a false alarm in tests that run out of descriptors.
  add_compile_options(-fno-sanitize=vptr)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND RONDO_SANITIZE MATCHES thread)
    add_compile_options(-Wno-tsan)  # Pages about Asio's fences, on which rondo does not rely.
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND RONDO_SANITIZE MATCHES address)
    # The same checks, as calls. Inline, they take g++ 60% longer to compile.
    add_compile_options("SHELL:--param asan-instrumentation-with-call-threshold=0")
    add_compile_options(-Wno-mismatched-new-delete)  # At -Og it misreads the pool of task frames.
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND RONDO_SANITIZE MATCHES undefined)
    add_compile_options("-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/ubsan_ignored.txt")
  endif()
  add_link_options(-fsanitize=${RONDO_SANITIZE})
endif()
