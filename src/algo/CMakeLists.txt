pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET GLOBAL nettle)

add_library(lehmer_algo STATIC digest.cpp jacobi.cpp lucas_lehmer.cpp proof.cpp runner.cpp
                               squaring_chain.cpp supervisor.cpp verdict.cpp)
target_link_libraries(lehmer_algo PUBLIC lehmer_engine PkgConfig::NETTLE)
