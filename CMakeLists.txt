cmake_minimum_required(VERSION 3.22)
project(lehmer VERSION 0.1.0 LANGUAGES CXX)

option(LEHMER_TESTS "Build the tests" ON)
option(LEHMER_WERROR "Treat warnings as errors" OFF)
option(LEHMER_BOINC "Also build lehmer-boinc, on BOINC's library" OFF)
option(LEHMER_STATIC "Link the libraries statically, for other machines" OFF)

include(cmake/Version.cmake)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The round-off limits hold for the operations as written, so the compiler may not fuse them.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                    -Wno-sign-conversion -Wnon-virtual-dtor -Woverloaded-virtual)
if(LEHMER_WERROR)
  add_compile_options(-Werror)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(LEHMER_STATIC)
  include(cmake/Static.cmake)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET gmpxx)

foreach(folder kernel arith engine engine/cpu engine/gpu io algo app)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(packaging)

if(LEHMER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
