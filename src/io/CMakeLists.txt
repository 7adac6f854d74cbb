find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(lehmer_io STATIC
  assignment.cpp background.cpp boinc_slot.cpp ending.cpp file.cpp json.cpp layout.cpp lck_file.cpp
  proof_file.cpp residue_folder.cpp result.cpp save_file.cpp save_folder.cpp text.cpp version.cpp
  worktodo.cpp $<IF:$<BOOL:${WIN32}>,windows/system.cpp,system_posix.cpp>)
target_link_libraries(lehmer_io PUBLIC lehmer_algo nlohmann_json::nlohmann_json PRIVATE ZLIB::ZLIB)
# It changes with every commit, so only this small file sees it.
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS LEHMER_VERSION="${LEHMER_VERSION}")
