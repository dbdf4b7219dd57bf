// Link errors that name their cause, for a program that uses separate compilation wrongly.
#pragma once

#include "exportserde/core/compiler.hpp"

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
namespace exportserde::inline EXPORTSERDE_ABI::detail {

// NOLINTNEXTLINE(readability-identifier-naming): the linker prints the name
void link_exportserde_compiled_or_define_EXPORTSERDE_IMPLEMENTATION_in_one_file();
#ifdef EXPORTSERDE_GNU
[[EXPORTSERDE_USED]] inline constexpr auto* implementation_check =
    &link_exportserde_compiled_or_define_EXPORTSERDE_IMPLEMENTATION_in_one_file;
#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
#endif

#if defined(EXPORTSERDE_GNU) && defined(__ELF__)
// A linker refuses a symbol that is thread-local in one file and not in another, and prints its name. lld looks only
// one way, so each mode has one of each kind. Both modes of a release must have the same symbols, so they are outside
// the library's namespace. Nothing reads them.
namespace exportserde_link_check {

// NOLINTBEGIN(*-macro-usage, readability-identifier-naming)
#define EXPORTSERDE_MARK(storage, name)                        \
  template <int... Version>                                    \
  extern storage bool name;                                    \
  template <>                                                  \
  [[EXPORTSERDE_USED, EXPORTSERDE_HIDDEN]] inline storage bool \
      name<EXPORTSERDE_VERSION_MAJOR, EXPORTSERDE_VERSION_MINOR, EXPORTSERDE_VERSION_PATCH> = false

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
EXPORTSERDE_MARK(thread_local, define_EXPORTSERDE_SEPARATE_COMPILATION_in_all_files_or_in_none);
EXPORTSERDE_MARK(, define_EXPORTSERDE_SEPARATE_COMPILATION_in_all_files_or_in_none_of_them);
#else
EXPORTSERDE_MARK(, define_EXPORTSERDE_SEPARATE_COMPILATION_in_all_files_or_in_none);
EXPORTSERDE_MARK(thread_local, define_EXPORTSERDE_SEPARATE_COMPILATION_in_all_files_or_in_none_of_them);
#endif
#undef EXPORTSERDE_MARK
// NOLINTEND(*-macro-usage, readability-identifier-naming)

}  // namespace exportserde_link_check
#elif defined(_MSC_VER) && defined(EXPORTSERDE_SEPARATE_COMPILATION)
#pragma detect_mismatch("EXPORTSERDE_SEPARATE_COMPILATION " EXPORTSERDE_VERSION, "defined")
#elif defined(_MSC_VER)
#pragma detect_mismatch("EXPORTSERDE_SEPARATE_COMPILATION " EXPORTSERDE_VERSION, "not defined")
#endif
