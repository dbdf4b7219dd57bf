include(${CMAKE_CURRENT_LIST_DIR}/find_boost.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/exportserde-targets.cmake)
