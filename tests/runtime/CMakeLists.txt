rondo_test(tasks UNIT task_test.cpp concurrency_test.cpp channel_test.cpp ending_test.cpp
  waiting_test.cpp LIBRARIES rondo::runtime)
rondo_test(actors UNIT actor_test.cpp remote_test.cpp supervision_test.cpp wire_test.cpp
  frame_buffer_test.cpp LIBRARIES rondo::runtime)
rondo_test(simulation SOURCES simulation_test.cpp LIBRARIES rondo::collectives)
