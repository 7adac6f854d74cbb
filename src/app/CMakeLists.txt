add_library(lehmer_app STATIC backends.cpp bench.cpp console.cpp devices.cpp gmp_memory.cpp job.cpp last_gcd.cpp options.cpp
                              program.cpp proving.cpp reporter.cpp status.cpp worker.cpp)
target_sources(lehmer_app PRIVATE doctor.cpp gpu_setup.cpp tune.cpp tuning_file.cpp watchdog.cpp)
target_link_libraries(lehmer_app PUBLIC lehmer_io lehmer_kernel lehmer_cpu lehmer_gpu)

add_executable(lehmer main.cpp)
target_link_libraries(lehmer PRIVATE lehmer_app)
if(WIN32)
  enable_language(RC)
  target_sources(lehmer PRIVATE windows/lehmer.rc)
endif()

if(LEHMER_BOINC)
  add_subdirectory(boinc)
endif()

add_executable(proof_speed EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/benchmarks/proof_speed.cpp)
target_link_libraries(proof_speed PRIVATE lehmer_app)
