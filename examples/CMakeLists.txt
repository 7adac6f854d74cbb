cmake_minimum_required(VERSION 3.22)
project(lehmer_examples LANGUAGES CXX)

find_package(lehmer REQUIRED)

foreach(example convolution atomic_mean device_math)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE lehmer::kernel)
endforeach()
