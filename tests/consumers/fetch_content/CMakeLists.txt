cmake_minimum_required(VERSION 3.21)
project(consumer CXX)
enable_testing()

include(FetchContent)
FetchContent_Declare(exportserde GIT_REPOSITORY ${URL} GIT_TAG ${TAG})
FetchContent_MakeAvailable(exportserde)

add_executable(consumer consumer.cpp)
if(SEPARATE)
  target_link_libraries(consumer PRIVATE exportserde::compiled)
else()
  target_link_libraries(consumer PRIVATE exportserde::exportserde)
endif()
