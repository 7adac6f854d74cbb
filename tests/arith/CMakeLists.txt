lehmer_test(arith_test SOURCES dft_test.cpp LIBRARIES lehmer_arith)
