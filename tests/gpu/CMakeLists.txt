lehmer_test(gpu_test SOURCES arithmetic_test.cpp layout_test.cpp planner_test.cpp prime_test.cpp random_plan_test.cpp schedule_test.cpp turn_test.cpp LIBRARIES lehmer_gpu engine_contract)
# On one thread PoCL runs groups in order, which the fused plans need.
set_tests_properties(gpu_test PROPERTIES ENVIRONMENT POCL_MAX_PTHREAD_COUNT=1)
