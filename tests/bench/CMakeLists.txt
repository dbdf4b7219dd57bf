# The benchmark's programs, as a project of their own that run.py configures. All are built with plain -O2.
cmake_minimum_required(VERSION 3.21)
project(exportserde-bench LANGUAGES CXX)

set(TORCH "" CACHE PATH "The folder of the installed Python package torch")
set(TORCH_INCLUDE "" CACHE PATH "The folder with PyTorch's C++ headers")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-O2)

set(EXPORTSERDE_BUILD_CLI ON)
add_subdirectory(../.. exportserde)
include_directories(..)

add_executable(codecs codecs.cpp)
target_link_libraries(codecs PRIVATE exportserde::exportserde)
add_executable(halves halves.cpp)
target_link_libraries(halves PRIVATE exportserde::exportserde)
add_executable(open-model open_model.cpp)
target_link_libraries(open-model PRIVATE exportserde::exportserde)

find_package(simdjson REQUIRED)
add_executable(simdjson peers/simdjson.cpp)
target_link_libraries(simdjson PRIVATE simdjson::simdjson)

add_executable(pytorch peers/pytorch.cpp)
target_include_directories(pytorch PRIVATE ${TORCH_INCLUDE})

# Apache Thrift's C++ needs a reference where a graph holds a graph. `templates` spares it the virtual calls.
file(READ ${TORCH}/_export/serde/export_schema.thrift idl)
string(REPLACE "20: Graph graph" "20: Graph & graph" idl "${idl}")
file(CONFIGURE OUTPUT export_schema.thrift CONTENT "${idl}" @ONLY)
add_custom_command(OUTPUT export_schema_types.cpp DEPENDS ${PROJECT_BINARY_DIR}/export_schema.thrift
                   COMMAND thrift -nowarn --gen cpp:templates,moveable_types -out . export_schema.thrift)
find_library(THRIFT_LIBRARY thrift REQUIRED)
add_executable(apache-thrift peers/thrift.cpp export_schema_types.cpp)
target_include_directories(apache-thrift PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(apache-thrift PRIVATE ${THRIFT_LIBRARY})
target_compile_options(apache-thrift PRIVATE -w)
