// The version of the library. The build files read it from here.
#pragma once

// NOLINTBEGIN(*-macro-*): macros, so that the preprocessor can test them
#define EXPORTSERDE_VERSION_MAJOR 0
#define EXPORTSERDE_VERSION_MINOR 1
#define EXPORTSERDE_VERSION_PATCH 0
#define EXPORTSERDE_VERSION "0.1.0"
// NOLINTEND(*-macro-*)
