# find_package(jitreg) gives the target jitreg::jitreg, from the pkg-config file beside this one.
include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)

if(NOT TARGET jitreg::jitreg)
  pkg_check_modules(JITREG REQUIRED QUIET IMPORTED_TARGET GLOBAL
    "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig/jitreg.pc")
  add_library(jitreg::jitreg ALIAS PkgConfig::JITREG)
endif()
