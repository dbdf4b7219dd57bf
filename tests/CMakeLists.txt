find_package(doctest REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

add_library(test-support INTERFACE)
target_include_directories(test-support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test-support INTERFACE EXPORTSERDE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(test-support INTERFACE exportserde::exportserde doctest::doctest ZLIB::ZLIB Threads::Threads)

# The files are compiled as one unit, so that the library's templates are instantiated once. Each keeps its names
# in a namespace of its own.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests support/main.cpp ${unit_sources})
target_link_libraries(unit-tests PRIVATE test-support)
target_compile_options(unit-tests PRIVATE -O0)
set_target_properties(unit-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME unit COMMAND unit-tests)
