find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(exportserde-cli ${sources})
target_link_libraries(exportserde-cli PRIVATE exportserde::compiled CLI11::CLI11)
set_target_properties(exportserde-cli PROPERTIES OUTPUT_NAME exportserde RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Most of the time of each file would go into the headers.
set_target_properties(exportserde-cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(system.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It may include <windows.h>.
