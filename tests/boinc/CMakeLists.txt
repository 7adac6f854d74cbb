find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME slot_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/slot_test.py)
set_tests_properties(slot_test PROPERTIES ENVIRONMENT
  "LEHMER=$<TARGET_FILE:lehmer>;LEHMER_TWO_PLATFORMS=$<TARGET_FILE:opencl_layer>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/app")
