#include "system.hpp"

#ifdef _WIN32

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

namespace cli {

// The arguments that `main` gets have lost every character that the system's code page lacks.
std::vector<std::string> arguments_of(int /*argc*/, char** /*argv*/) {
  int count = 0;
  const std::unique_ptr<wchar_t*, decltype(&LocalFree)> words(CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) {
    const int size = WideCharToMultiByte(CP_UTF8, 0, words.get()[i], -1, nullptr, 0, nullptr, nullptr);
    std::string& text = arguments.emplace_back(static_cast<std::size_t>(size), '\0');
    WideCharToMultiByte(CP_UTF8, 0, words.get()[i], -1, text.data(), size, nullptr, nullptr);
    text.pop_back();  // The terminator.
  }
  return arguments;
}

std::filesystem::path path_of(const std::string& argument) {
  std::wstring units(argument.size(), L'\0');
  const int size = static_cast<int>(argument.size());
  units.resize(static_cast<std::size_t>(MultiByteToWideChar(CP_UTF8, 0, argument.data(), size, units.data(), size)));
  return units;
}

void prepare_streams() {
  _setmode(_fileno(stdout), _O_BINARY);
  _setmode(_fileno(stderr), _O_BINARY);
  // The console outlives the program, so it gets its code page back.
  static const UINT code_page = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8) == 0) return;
  std::atexit([] {
    std::fflush(stdout);
    SetConsoleOutputCP(code_page);
  });
}

bool has_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0 && (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

}  // namespace cli

#else

#include <unistd.h>

namespace cli {

std::vector<std::string> arguments_of(int argc, char** argv) { return {argc > 0 ? argv + 1 : argv, argv + argc}; }

std::filesystem::path path_of(const std::string& argument) { return argument; }

void prepare_streams() {}

bool has_terminal() { return ::isatty(STDERR_FILENO) != 0; }

}  // namespace cli

#endif
