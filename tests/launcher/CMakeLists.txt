rondo_test(launcher
  SOURCES ending_test.cpp output_test.cpp start_test.cpp terminal_test.cpp
  LIBRARIES rondo_launcher PROGRAMS rondo)
