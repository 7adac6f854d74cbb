lehmer_test(app_test SOURCES app_test.cpp LIBRARIES lehmer_app)

if(WIN32)
  return()
endif()

add_library(file_faults MODULE file_faults.cpp)
target_link_libraries(file_faults PRIVATE ${CMAKE_DL_LIBS})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME program_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/program_test.py)
add_test(NAME pm1_program_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/pm1_test.py)
set_tests_properties(
  program_test pm1_program_test PROPERTIES ENVIRONMENT
  "LEHMER=$<TARGET_FILE:lehmer>;LEHMER_FILE_FAULTS=$<TARGET_FILE:file_faults>")
