set(calls
  communicator.cpp
  detail/agreement.cpp detail/arena.cpp detail/board.cpp detail/call.cpp detail/collective_actor.cpp
  detail/definition.cpp detail/exchange.cpp detail/groups.cpp detail/integer_average.cpp
  detail/post_office.cpp detail/team.cpp detail/watchdog.cpp detail/work.cpp)
set(algorithms
  algorithms/binomial.cpp algorithms/choice.cpp algorithms/direct_copy.cpp
  algorithms/direct_reduce.cpp algorithms/dissemination.cpp algorithms/doubling_scan.cpp
  algorithms/hierarchical.cpp algorithms/hypercube.cpp algorithms/pairwise.cpp
  algorithms/ring_allgather.cpp algorithms/ring_allreduce.cpp algorithms/ring_reduce_scatter.cpp
  algorithms/segments.cpp algorithms/several_buffers.cpp)

# As one unit, so that a small call's many short functions can be inlined.
list(APPEND calls ${algorithms})
rondo_room(collectives detail/kernels.cpp)
rondo_units(rondo_collectives calls)
target_link_libraries(rondo_collectives PUBLIC rondo::topology PRIVATE fmt::fmt hwy::hwy)
# Guards against speculation make every indirect jump slow, and a small call has a dozen switches.
target_compile_options(rondo_collectives PRIVATE -fno-jump-tables)
