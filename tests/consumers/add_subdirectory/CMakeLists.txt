cmake_minimum_required(VERSION 3.21)
project(consumer CXX)
enable_testing()

add_subdirectory(exportserde)

add_executable(consumer consumer.cpp)
if(SEPARATE)
  target_link_libraries(consumer PRIVATE exportserde::compiled)
else()
  target_link_libraries(consumer PRIVATE exportserde::exportserde)
endif()
