# Links all but the system's C library statically. That one must stay shared, as GPU drivers are
# loaded at run time.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
set(ZLIB_USE_STATIC_LIBS ON)
if(WIN32)
  # As much stack as on Linux.
  add_link_options(-static -Wl,--stack,8388608)
else()
  add_link_options(-static-libstdc++)
  # Debian's fmt has no static library; `scripts/build-libraries linux` makes one.
  find_library(FMT_ARCHIVE fmt HINTS ${PROJECT_SOURCE_DIR}/build-libraries/linux/lib REQUIRED)
  set_target_properties(fmt::fmt PROPERTIES IMPORTED_LOCATION_RELEASE ${FMT_ARCHIVE}
                                            MAP_IMPORTED_CONFIG_RELEASE Release)
endif()
