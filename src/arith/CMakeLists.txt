add_library(lehmer_arith INTERFACE)
target_include_directories(lehmer_arith INTERFACE ${PROJECT_SOURCE_DIR}/src)
