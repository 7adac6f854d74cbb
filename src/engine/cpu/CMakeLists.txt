find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

# lehmer_cpu_kernels(SPACE NAME LANES FLAGS...): the inner loops for one instruction set.
function(lehmer_cpu_kernels space name lanes)
  set(target lehmer_cpu_${space})
  add_library(${target} OBJECT ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels.cpp)
  target_link_libraries(${target} PRIVATE lehmer_arith)
  target_include_directories(${target} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  # Unless told to do without them, Highway falls back to SSSE3 for want of the AES instructions.
  target_compile_definitions(${target} PRIVATE LEHMER_FORCE_INLINE HWY_DISABLE_PCLMUL_AES
    HWY_COMPILE_ONLY_STATIC LEHMER_CPU_TARGET=${space} LEHMER_CPU_NAME="${name}"
    LEHMER_CPU_LANES=${lanes})
  target_compile_options(${target} PRIVATE -O2 ${ARGN})
  if(MINGW)
    # There g++ spills wide vectors to a stack that it does not align (GCC bug 54412).
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
endfunction()

add_library(lehmer_cpu STATIC column_pass.cpp cpu_backend.cpp cpu_engine.cpp instruction_sets.cpp
  plan.cpp planner.cpp row_pass.cpp shares.cpp stages.cpp system.cpp team.cpp word_tables.cpp)
target_link_libraries(lehmer_cpu PUBLIC lehmer_engine)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  lehmer_cpu_kernels(baseline sse2 2)
  lehmer_cpu_kernels(avx2 avx2 4 -march=x86-64-v3)
  lehmer_cpu_kernels(avx512 avx512 8 -march=x86-64-v4)
  lehmer_cpu_kernels(avx512_zen avx512_zen 8 -march=x86-64-v4 -DLEHMER_CPU_ZEN)
  target_link_libraries(lehmer_cpu PRIVATE lehmer_cpu_avx2 lehmer_cpu_avx512 lehmer_cpu_avx512_zen)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  # Highway insists on the AES instructions, though none is used.
  lehmer_cpu_kernels(baseline neon 2 -march=armv8-a+crypto -Wno-psabi)
else()
  lehmer_cpu_kernels(baseline generic 2)
endif()
target_link_libraries(lehmer_cpu PRIVATE lehmer_cpu_baseline)

add_executable(cpu_speed EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/benchmarks/cpu_speed.cpp)
target_link_libraries(cpu_speed PRIVATE lehmer_cpu)
