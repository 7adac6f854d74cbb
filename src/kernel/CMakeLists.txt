add_library(lehmer_kernel STATIC array.cpp feature.cpp group.cpp ir.cpp printer.cpp spelling.cpp tracer.cpp value.cpp)
target_include_directories(lehmer_kernel PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lehmer_kernel PRIVATE fmt::fmt Threads::Threads)
