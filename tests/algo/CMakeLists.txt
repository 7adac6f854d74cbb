lehmer_test(algo_test SOURCES algo_test.cpp LIBRARIES lehmer_algo)
lehmer_test(pm1_test SOURCES pm1_test.cpp LIBRARIES lehmer_algo)

lehmer_test(device_faults_test SOURCES device_faults_test.cpp LIBRARIES lehmer_algo lehmer_gpu)
# On one thread PoCL runs groups in order, which the fused plans need.
set_tests_properties(device_faults_test PROPERTIES ENVIRONMENT POCL_MAX_PTHREAD_COUNT=1)
