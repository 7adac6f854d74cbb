lehmer_test(algo_test SOURCES algo_test.cpp LIBRARIES lehmer_algo)
