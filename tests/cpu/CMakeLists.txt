lehmer_cpu_kernels(eight_lanes eight_lanes 8 -O1 -Wno-psabi)
lehmer_cpu_kernels(eight_lanes_zen eight_lanes_zen 8 -O1 -Wno-psabi -DLEHMER_CPU_ZEN)
lehmer_test(cpu_test SOURCES cpu_test.cpp
  LIBRARIES lehmer_cpu lehmer_cpu_eight_lanes lehmer_cpu_eight_lanes_zen engine_contract)

# A weak function could be the copy that the linker picks for processors without these extensions.
if(TARGET lehmer_cpu_avx2 AND CMAKE_NM AND NOT WIN32)
  add_test(NAME cpu_kernels_share_no_code COMMAND ${CMAKE_NM} --defined-only
    $<TARGET_OBJECTS:lehmer_cpu_avx2> $<TARGET_OBJECTS:lehmer_cpu_avx512>
    $<TARGET_OBJECTS:lehmer_cpu_avx512_zen>)
  set_tests_properties(cpu_kernels_share_no_code PROPERTIES FAIL_REGULAR_EXPRESSION " W ")
endif()

foreach(kind arm threads)
  add_test(NAME cpu_build_${kind}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/other_build ${kind} ${CMAKE_CURRENT_BINARY_DIR}/${kind})
  set_tests_properties(cpu_build_${kind} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
