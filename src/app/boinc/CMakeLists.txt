find_path(BOINC_INCLUDE_DIR boinc_api.h PATH_SUFFIXES boinc REQUIRED)
find_library(BOINC_API_LIBRARY boinc_api REQUIRED)
find_library(BOINC_LIBRARY boinc REQUIRED)

add_executable(lehmer-boinc main.cpp)
target_include_directories(lehmer-boinc SYSTEM PRIVATE ${BOINC_INCLUDE_DIR})
target_link_libraries(lehmer-boinc PRIVATE lehmer_app ${BOINC_API_LIBRARY} ${BOINC_LIBRARY})
