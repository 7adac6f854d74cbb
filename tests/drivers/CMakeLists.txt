# Named as BOINC's client looks for it.
add_library(opencl_layer MODULE opencl_layer.cpp)
set_target_properties(opencl_layer PROPERTIES OUTPUT_NAME OpenCL)
target_compile_options(opencl_layer PRIVATE -O0)
target_link_libraries(opencl_layer PRIVATE ${CMAKE_DL_LIBS})

add_library(cuda_stub MODULE cuda_stub.cpp)
target_include_directories(cuda_stub PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(cuda_stub PRIVATE -O0)
target_link_libraries(cuda_stub PRIVATE ${CMAKE_DL_LIBS})

lehmer_test(drivers_host_test SOURCES host_test.cpp cuda_stub.cpp opencl_stub.cpp
            LIBRARIES lehmer_gpu ${CMAKE_DL_LIBS})
set_target_properties(drivers_host_test PROPERTIES ENABLE_EXPORTS ON)

add_executable(drivers_test drivers_test.cpp offline_test.cpp)
target_include_directories(drivers_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(drivers_test PRIVATE -O0)
target_compile_definitions(drivers_test PRIVATE
  COMPILE_OFFLINE="${CMAKE_CURRENT_SOURCE_DIR}/compile_offline")
target_link_libraries(drivers_test PRIVATE lehmer_gpu GTest::gtest_main)
add_test(NAME drivers_test COMMAND drivers_test --gtest_filter=-PlainPlans.*:*Offline*)
add_test(NAME drivers_offline COMMAND drivers_test --gtest_filter=*Offline*)
set_tests_properties(drivers_offline PROPERTIES TIMEOUT 14400)

# Oclgrind exits with 0 whatever it finds, but each finding names its kernel.
add_test(NAME drivers_on_oclgrind
         COMMAND oclgrind --data-races --uninitialized --check-api --max-wgsize 64
                 --local-mem-size 32768 --build-options -cl-opt-disable
                 $<TARGET_FILE:drivers_test> --gtest_filter=PlainPlans.*)
set_tests_properties(drivers_on_oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "Kernel:|Oclgrind|OCLGRIND")

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME drivers_field_test
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/field_test.py)
set_tests_properties(drivers_field_test PROPERTIES TIMEOUT 7200 ENVIRONMENT
  "LEHMER=$<TARGET_FILE:lehmer>;LEHMER_LAYER=$<TARGET_FILE:opencl_layer>;LEHMER_CUDA_STUB=$<TARGET_FILE:cuda_stub>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/app;POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl")
