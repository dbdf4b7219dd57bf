# Adds exportserde::compiled, from the sources below `exportserde_include_dir`. It is built only if something links it,
# with the flags of the project that does, so an installed package has no binary that could differ from them.
if(NOT TARGET exportserde-compiled AND CMAKE_CXX_COMPILER_LOADED)
  file(GLOB exportserde_sources CONFIGURE_DEPENDS ${exportserde_include_dir}/exportserde/compiled/*.cpp)
  add_library(exportserde-compiled STATIC EXCLUDE_FROM_ALL ${exportserde_sources})
  add_library(exportserde::compiled ALIAS exportserde-compiled)
  target_compile_definitions(exportserde-compiled PUBLIC EXPORTSERDE_SEPARATE_COMPILATION)
  target_link_libraries(exportserde-compiled PUBLIC exportserde::exportserde)
  # A plain object file of Windows has room for too few functions.
  target_compile_options(exportserde-compiled PRIVATE $<$<BOOL:${MSVC}>:/bigobj> $<$<BOOL:${MINGW}>:-Wa$<COMMA>-mbig-obj>)
  set_target_properties(exportserde-compiled PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)
endif()
