rondo_test(collectives
  SOURCES allreduce_test.cpp failure_test.cpp inbox_test.cpp kernel_test.cpp movement_test.cpp
  LIBRARIES rondo::collectives hwy::hwy)
