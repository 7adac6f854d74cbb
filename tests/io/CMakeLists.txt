lehmer_test(io_test SOURCES io_test.cpp LIBRARIES lehmer_io)
