find_package(GTest REQUIRED)

# lehmer_test(NAME SOURCES ... LIBRARIES ...): one GoogleTest program, run as one CTest test.
function(lehmer_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

foreach(folder kernel arith engine cpu gpu io algo app)
  add_subdirectory(${folder})
endforeach()
