find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(lehmer_io STATIC assignment.cpp background.cpp ending.cpp file.cpp json.cpp layout.cpp
                             lck_file.cpp proof_file.cpp residue_folder.cpp result.cpp save_file.cpp
                             save_folder.cpp system.cpp text.cpp worktodo.cpp)
target_link_libraries(lehmer_io PUBLIC lehmer_algo nlohmann_json::nlohmann_json PRIVATE ZLIB::ZLIB)
target_compile_definitions(lehmer_io PUBLIC LEHMER_VERSION="${PROJECT_VERSION}")
