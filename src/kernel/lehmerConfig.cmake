include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
find_dependency(PkgConfig)
pkg_check_modules(KERNEL_NETTLE REQUIRED QUIET IMPORTED_TARGET nettle)

include(${CMAKE_CURRENT_LIST_DIR}/lehmerTargets.cmake)
