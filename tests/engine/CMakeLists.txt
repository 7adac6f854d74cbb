lehmer_test(engine_test SOURCES engine_test.cpp LIBRARIES lehmer_engine)

# What every engine must do, for the tests of each.
add_library(engine_contract STATIC contract.cpp)
target_include_directories(engine_contract PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(engine_contract PUBLIC lehmer_engine GTest::gtest)
