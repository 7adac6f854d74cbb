# Named as BOINC's client looks for it.
add_library(two_platforms MODULE two_platforms.cpp)
set_target_properties(two_platforms PROPERTIES OUTPUT_NAME OpenCL)
target_link_libraries(two_platforms PRIVATE ${CMAKE_DL_LIBS})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME slot_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/slot_test.py)
set_tests_properties(slot_test PROPERTIES ENVIRONMENT
  "LEHMER=$<TARGET_FILE:lehmer>;LEHMER_TWO_PLATFORMS=$<TARGET_FILE:two_platforms>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/app")
