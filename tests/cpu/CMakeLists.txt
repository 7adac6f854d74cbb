lehmer_test(cpu_test SOURCES cpu_test.cpp LIBRARIES lehmer_cpu engine_contract)
