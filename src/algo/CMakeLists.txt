pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET GLOBAL nettle)
# It is small and few machines have it, so the program carries it where it can.
find_library(PRIMESIEVE_LIBRARY NAMES libprimesieve.a primesieve REQUIRED)
find_path(PRIMESIEVE_HEADERS primesieve.hpp REQUIRED)

add_library(lehmer_algo STATIC digest.cpp jacobi.cpp lucas_lehmer.cpp proof.cpp runner.cpp
                               squaring_chain.cpp supervisor.cpp verdict.cpp)
target_sources(lehmer_algo PRIVATE pm1/bounds.cpp pm1/factor_search.cpp pm1/pairing.cpp pm1/pm1.cpp
                                   pm1/primes.cpp pm1/second_stage.cpp)
target_link_libraries(lehmer_algo PUBLIC lehmer_engine PkgConfig::NETTLE PRIVATE ${PRIMESIEVE_LIBRARY})
target_include_directories(lehmer_algo SYSTEM PRIVATE ${PRIMESIEVE_HEADERS})
