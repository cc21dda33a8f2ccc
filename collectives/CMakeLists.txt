rondo_room(collectives
  communicator.cpp
  algorithms/binomial_broadcast.cpp algorithms/dissemination_barrier.cpp
  algorithms/ring_allgather.cpp algorithms/ring_allreduce.cpp
  detail/call.cpp detail/collective_actor.cpp detail/exchange.cpp detail/kernels.cpp
  detail/watchdog.cpp)
target_link_libraries(rondo_collectives PUBLIC rondo::topology PRIVATE fmt::fmt hwy::hwy)
