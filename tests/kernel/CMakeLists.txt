lehmer_test(kernel_test
  SOURCES cases.cpp random_kernel.cpp
          cache_test.cpp device_test.cpp library_test.cpp tracing_test.cpp
  LIBRARIES lehmer_kernel)
# Tracing takes no time to speak of, but optimising its templates does.
target_compile_options(kernel_test PRIVATE -O0)

add_test(NAME kernel_test_on_pool COMMAND kernel_test --gtest_filter=Device.*:Library.*:Probes.*)
set_tests_properties(kernel_test_on_pool PROPERTIES ENVIRONMENT LEHMER_TEST_DEVICE=cpu)

if(NOT CMAKE_CROSSCOMPILING)
  # Oclgrind exits with 0 whatever it finds.
  add_test(NAME kernel_test_on_oclgrind
           COMMAND oclgrind --data-races --uninitialized --build-options -cl-opt-disable
                   $<TARGET_FILE:kernel_test> --gtest_filter=Device.*:Probes.*:Library.Runs*)
  set_tests_properties(kernel_test_on_oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "Kernel: ")

  add_executable(print_examples print_examples.cpp)
  target_compile_options(print_examples PRIVATE -O0)
  target_link_libraries(print_examples PRIVATE lehmer_kernel)
  add_test(NAME kernel_other_compilers
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/other_compilers $<TARGET_FILE:print_examples>)
  add_test(NAME kernel_installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed ${PROJECT_BINARY_DIR})
endif()
