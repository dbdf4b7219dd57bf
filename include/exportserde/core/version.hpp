// The version of the library. The build files read it from here.
#pragma once

// NOLINTBEGIN(*-macro-*): macros, so that the preprocessor can test them
#define EXPORTSERDE_VERSION_MAJOR 1
#define EXPORTSERDE_VERSION_MINOR 0
#define EXPORTSERDE_VERSION_PATCH 0
#define EXPORTSERDE_VERSION "1.0.0"

/// The inline namespace that holds the whole library, so that two releases can be linked into one program.
#define EXPORTSERDE_ABI v1_0_0
// NOLINTEND(*-macro-*)
