add_library(lehmer_engine STATIC engine.cpp exact_engine.cpp host_memory.cpp length_limits.cpp
  mersenne.cpp packing.cpp self_test.cpp transform.cpp)
target_include_directories(lehmer_engine PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lehmer_engine PUBLIC lehmer_arith PkgConfig::GMP fmt::fmt Threads::Threads)
