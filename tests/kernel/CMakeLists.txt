lehmer_test(kernel_test
  SOURCES cases.cpp cache_test.cpp device_test.cpp tracing_test.cpp
  LIBRARIES lehmer_kernel)
