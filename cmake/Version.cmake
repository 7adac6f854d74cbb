# LEHMER_VERSION: the project's version at the commit tagged with it (v0.1.0) and outside git;
# otherwise that with the number and name of the commit, as 0.1.0-dev.57+g1a2b3c4.
set(LEHMER_VERSION ${PROJECT_VERSION})
find_package(Git QUIET)

function(ask_git answer)
  execute_process(COMMAND ${GIT_EXECUTABLE} ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${answer} "${text}" PARENT_SCOPE)
endfunction()

if(GIT_FOUND AND EXISTS ${PROJECT_SOURCE_DIR}/.git)
  ask_git(commit rev-parse --short HEAD)
  ask_git(count rev-list --count HEAD)
  ask_git(release tag --points-at HEAD v${PROJECT_VERSION})
  ask_git(git_folder rev-parse --absolute-git-dir)
  if(commit AND NOT release)
    string(APPEND LEHMER_VERSION "-dev.${count}+g${commit}")
  endif()
  if(EXISTS "${git_folder}/logs/HEAD")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${git_folder}/logs/HEAD")
  endif()
endif()
