include(${CMAKE_CURRENT_LIST_DIR}/find_boost.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/exportserde-targets.cmake)
get_target_property(exportserde_include_dir exportserde::exportserde INTERFACE_INCLUDE_DIRECTORIES)
include(${CMAKE_CURRENT_LIST_DIR}/compiled.cmake)
