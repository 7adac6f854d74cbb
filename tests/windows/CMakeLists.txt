add_executable(launcher launcher.cpp)
