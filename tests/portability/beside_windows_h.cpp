// The library and <windows.h> in one unit, in the order that WINDOWS_H_FIRST chooses. Both call the same functions.
#ifdef _WIN32

#define _WIN32_WINNT 0x0A00
#ifdef WINDOWS_H_FIRST
#include <windows.h>
#endif

#include <exportserde.hpp>

#if !defined(WINDOWS_H_FIRST) && !defined(EXPORTSERDE_PORTABLE) && \
    (defined(WINAPI) || defined(ERROR) || defined(near) || defined(WIN32_LEAN_AND_MEAN))
#error "the library leaks macros of <windows.h>"
#endif

#include <windows.h>

namespace win32 = exportserde::detail::win32;

static_assert(std::is_same_v<win32::Dword, DWORD>);
static_assert(win32::access_read == GENERIC_READ && win32::access_write == GENERIC_WRITE);
static_assert(win32::access_delete == DELETE);
static_assert(win32::share_all == (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE));
static_assert(win32::create_new == CREATE_NEW && win32::open_existing == OPEN_EXISTING);
static_assert(win32::flag_open_reparse_point == FILE_FLAG_OPEN_REPARSE_POINT);
static_assert(win32::flag_open_folder == FILE_FLAG_BACKUP_SEMANTICS);
static_assert(win32::flag_delete_on_close == FILE_FLAG_DELETE_ON_CLOSE);
static_assert(win32::attribute_read_only == FILE_ATTRIBUTE_READONLY);
static_assert(win32::attribute_directory == FILE_ATTRIBUTE_DIRECTORY);
static_assert(win32::attribute_reparse_point == FILE_ATTRIBUTE_REPARSE_POINT);
static_assert(win32::invalid_attributes == INVALID_FILE_ATTRIBUTES);
static_assert(IsReparseTagNameSurrogate(win32::tag_names_another_file) != 0);
static_assert(win32::page_read_only == PAGE_READONLY && win32::map_read == FILE_MAP_READ);
static_assert(win32::move_replace_existing == MOVEFILE_REPLACE_EXISTING);
static_assert(win32::error_access_denied == ERROR_ACCESS_DENIED && win32::error_broken_pipe == ERROR_BROKEN_PIPE);
static_assert(win32::attribute_tag_info == FileAttributeTagInfo);
static_assert(offsetof(win32::AttributeTagInfo, tag) == offsetof(FILE_ATTRIBUTE_TAG_INFO, ReparseTag));
// MinGW-w64 10 hides FileRenameInfoEx, which comes after FileDispositionInfoEx, behind a version that does not exist.
static_assert(win32::rename_info_ex == FileIdExtdDirectoryRestartInfo + 2);
static_assert(offsetof(win32::RenameInfo, folder) == offsetof(FILE_RENAME_INFO, RootDirectory));
static_assert(offsetof(win32::RenameInfo, name_bytes) == offsetof(FILE_RENAME_INFO, FileNameLength));
static_assert(offsetof(win32::RenameInfo, name) == offsetof(FILE_RENAME_INFO, FileName));

int main() {
  const std::filesystem::path path = L"beside_windows_h.txt";
  exportserde::detail::write_rope({exportserde::Blob(std::string("old"))}, {.path = path});
  // Another program that reads the file, and does not share the right to delete it, stops a write.
  HANDLE reader = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr);
  try {
    exportserde::detail::write_rope({exportserde::Blob(std::string("new"))}, {.path = path});
    return 1;
  } catch (const exportserde::Error&) {
    CloseHandle(reader);
  }
  return exportserde::detail::read_file(path).text() == "old" ? 0 : 1;
}

#endif
