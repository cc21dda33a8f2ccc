# Said once for each build folder, whether it builds rondo or uses it.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13
   AND NOT RONDO_WARNED_OF_OLD_GCC)
  set(RONDO_WARNED_OF_OLD_GCC ON CACHE INTERNAL "")
  message(NOTICE [[
rondo: g++ before 13 destroys a temporary twice if it is a lambda or an aggregate that owns
something, and it is written inside a co_await expression. Give such a value a name first:
    co_await work([text] { ... });                                 // frees text twice
    auto job = [text] { ... };  co_await work(std::move(job));     // safe
  For messages, write ref.ask<Greet>(name) in place of ref.ask(Greet{name}).
  The same befalls the result of a `?:` there, unless it is a rondo::Task.
  g++ 13 and clang do not have this fault.]])
endif()
