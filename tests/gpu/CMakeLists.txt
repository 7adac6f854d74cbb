lehmer_test(gpu_test SOURCES arithmetic_test.cpp check_test.cpp layout_test.cpp planner_test.cpp prime_test.cpp random_plan_test.cpp schedule_test.cpp turn_test.cpp LIBRARIES lehmer_gpu engine_contract)
# On one thread PoCL runs groups in order, which the fused plans need.
set_tests_properties(gpu_test PROPERTIES ENVIRONMENT POCL_MAX_PTHREAD_COUNT=1)

if(NOT CMAKE_CROSSCOMPILING)
  # Oclgrind exits with 0 whatever it finds. Packets race in global memory by design.
  add_test(NAME gpu_test_on_oclgrind
           COMMAND oclgrind --data-races --num-threads 1 --max-errors 100000000 --build-options -cl-opt-disable
                   $<TARGET_FILE:gpu_test> --gtest_filter=IdleItems.*)
  set_tests_properties(gpu_test_on_oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "race at local|Invalid|divergence")
endif()
