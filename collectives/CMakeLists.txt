set(calls
  communicator.cpp
  algorithms/binomial_broadcast.cpp algorithms/dissemination_barrier.cpp
  algorithms/ring_allgather.cpp algorithms/ring_allreduce.cpp
  detail/call.cpp detail/collective_actor.cpp detail/exchange.cpp detail/watchdog.cpp)

rondo_room(collectives detail/kernels.cpp)
rondo_units(rondo_collectives calls)
target_link_libraries(rondo_collectives PUBLIC rondo::topology PRIVATE fmt::fmt hwy::hwy)
