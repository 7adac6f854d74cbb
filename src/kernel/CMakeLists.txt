pkg_check_modules(KERNEL_NETTLE REQUIRED IMPORTED_TARGET nettle)
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)

add_library(lehmer_kernel STATIC
  array.cpp feature.cpp group.cpp ir.cpp printer.cpp spelling.cpp tracer.cpp value.cpp
  binary_cache.cpp cuda_api.cpp cuda_device.cpp discovery.cpp driver.cpp nvrtc.cpp opencl_api.cpp
  opencl_device.cpp probes.cpp shared_library.cpp
  bytecode.cpp interpreter.cpp lane_ops.cpp pool_device.cpp
  maths.cpp maths_check.cpp printing.cpp typed.cpp)
add_library(lehmer::kernel ALIAS lehmer_kernel)
set_target_properties(lehmer_kernel PROPERTIES EXPORT_NAME kernel POSITION_INDEPENDENT_CODE ON)
target_compile_features(lehmer_kernel PUBLIC cxx_std_20)
# The interpreter's loops must vectorise, and its registers hold values of any type.
set_source_files_properties(interpreter.cpp lane_ops.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-strict-aliasing")
target_include_directories(lehmer_kernel PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(lehmer_kernel SYSTEM PRIVATE ${OPENCL_HEADERS})
target_link_libraries(lehmer_kernel
  PRIVATE fmt::fmt PkgConfig::KERNEL_NETTLE Threads::Threads ${CMAKE_DL_LIBS})

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lehmer)
write_basic_package_version_file(lehmerConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS lehmer_kernel EXPORT lehmerTargets
  ARCHIVE COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT lehmerTargets NAMESPACE lehmer:: DESTINATION ${package_folder} COMPONENT development)
install(FILES lehmerConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/lehmerConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT development)
install(FILES include/lehmer/kernel.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lehmer COMPONENT development)
install(FILES array.h device.h discovery.h feature.h group.h ir.h maths.h maths_check.h printer.h
              tracer.h typed.h value.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lehmer/kernel COMPONENT development)
