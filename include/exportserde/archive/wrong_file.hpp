// Saying what a file is when it holds no exported program.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "exportserde/core/blob.hpp"
#include "exportserde/core/dict.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

[[noreturn, EXPORTSERDE_COLD]] inline void fail_wrong_file(std::string_view what_it_is) {
  fail(ErrorCode::unsupported, {"not an exported program: this is ", what_it_is});
}

inline std::string_view without_leading_space(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  return start == std::string_view::npos ? std::string_view() : text.substr(start);
}

/// For a file that is neither a ZIP archive nor a bare program.
[[EXPORTSERDE_COLD]] inline std::string_view describe_file(std::string_view bytes) {
  using namespace std::string_view_literals;
  struct Signature {
    std::size_t offset;
    std::string_view magic;
    std::string_view meaning;
  };
  static constexpr std::array<Signature, 10> signatures{{
      {0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
      {4, "ET1", "an ExecuTorch .pte file, which is for its runtime; save the program with exir.save instead"},
      {5, "\0\0\0{\""sv, "a safetensors file, which has weights but no graph"},
      {0, "GGUF", "a GGUF file"},
      {0, "\x80\x02\x8a\x0a", "a torch.save checkpoint in the format before PyTorch 1.6; use torch.export.save"},
      {0, "\x80", "a Python pickle"},
      {0, "\x1f\x8b", "a gzip file; unpack it first"},
      {0, "7z\xbc\xaf", "a 7-Zip archive; unpack it first"},
      {257, "ustar", "a tar archive; unpack it first"},
      {0, "\0\0\0\0\0\0\0\0"sv, "a file that begins with zeros, as an interrupted download leaves it"},
  }};
  if (without_leading_space(bytes).empty()) return "an empty file";
  if (without_leading_space(bytes).starts_with('<')) return "an HTML or XML page, as a failed download leaves it";
  for (const auto& [offset, magic, meaning] : signatures) {
    if (bytes.size() >= offset && bytes.substr(offset).starts_with(magic)) return meaning;
  }
  if (std::string_view("PK\3\4").starts_with(bytes)) return "a truncated ZIP archive";
  return "neither a ZIP archive nor a program in JSON or Thrift";
}

/// For a ZIP archive or a folder without the entry by which an exported program is known.
[[EXPORTSERDE_COLD]] inline std::string describe_files(const Dict<Blob>& files) {
  const auto find = [&](std::string_view ending) {
    return std::find_if(files.begin(), files.end(), [&](const auto& file) { return file.first.ends_with(ending); });
  };
  if (files.empty()) return "an empty archive or folder";
  if (find("constants.pkl") != files.end()) return "a TorchScript module, from torch.jit.save";
  if (find("data.pkl") != files.end()) return "a torch.save checkpoint, which has no graph; use torch.export.save";
  if (const auto inner = find(".pt2"); inner != files.end())
    return concat({"a container of ", quote(inner->first), "; open that file itself"});
  return "an archive or folder with neither archive_format nor serialized_exported_program.json";
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
