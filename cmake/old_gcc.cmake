# Said once for each build folder, whether it builds rondo or uses it.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13
   AND NOT RONDO_WARNED_OF_OLD_GCC)
  set(RONDO_WARNED_OF_OLD_GCC ON CACHE INTERNAL "")
  message(NOTICE [[
rondo: g++ before 13 destroys a temporary twice if it is a lambda or an aggregate that owns
something, and it is written inside a co_await expression. rondo's calls refuse such a value,
but your own coroutines do not. Give it a name first:
    auto job = [text] { ... };
    co_await rondo::offload(rondo::moved(job));
  See "Lifetimes in coroutines" in the manual. g++ 13 and clang do not have this fault.]])
endif()
