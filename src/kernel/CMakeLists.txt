pkg_check_modules(KERNEL_NETTLE REQUIRED IMPORTED_TARGET nettle)
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)

add_library(lehmer_kernel STATIC
  array.cpp feature.cpp group.cpp ir.cpp printer.cpp spelling.cpp tracer.cpp value.cpp
  binary_cache.cpp cuda_api.cpp cuda_device.cpp discovery.cpp driver.cpp nvrtc.cpp opencl_api.cpp
  opencl_device.cpp probes.cpp shared_library.cpp)
target_include_directories(lehmer_kernel PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(lehmer_kernel SYSTEM PRIVATE ${OPENCL_HEADERS})
target_link_libraries(lehmer_kernel
  PRIVATE fmt::fmt PkgConfig::KERNEL_NETTLE Threads::Threads ${CMAKE_DL_LIBS})
