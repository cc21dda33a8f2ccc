rondo_test(collectives
  UNIT average_test.cpp blame_test.cpp blocking_test.cpp cancellation_test.cpp cost_test.cpp
    failure_test.cpp groups_test.cpp half_test.cpp inbox_test.cpp long_link_test.cpp
    kernel_test.cpp messages_test.cpp operations_test.cpp shrink_test.cpp single_copy_test.cpp
    trial.cpp
  LIBRARIES rondo::collectives hwy::hwy)
