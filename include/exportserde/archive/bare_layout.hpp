// A bare program, without its weights: JSON or Thrift.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "exportserde/archive/program_json.hpp"
#include "exportserde/archive/wrong_file.hpp"
#include "exportserde/core/bits.hpp"
#include "exportserde/schema/codecs.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The UTF-8 of a text that has the byte order mark of UTF-16, as a redirection in Windows PowerShell writes it.
inline std::optional<std::string> from_utf16(std::string_view bytes) {
  const bool is_big = bytes.starts_with("\xFE\xFF");
  if ((!is_big && !bytes.starts_with("\xFF\xFE")) || bytes.size() % 2 != 0) return {};
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto value = at < bytes.size() ? load_le<std::uint16_t>(&bytes[at]) : std::uint16_t{0};
    return is_big ? byte_swapped(value) : value;
  };
  std::string text;
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    const std::optional<char32_t> pair = join_surrogates(unit(at), unit(at + 2));
    append_utf8(text, pair.value_or(unit(at)));
    if (pair) at += 2;
  }
  return text;
}

/// `Program` defers the Thrift reader, which is `constexpr` and would be compiled by all who include this header.
template <class Program = ExportedProgram>
void read_bare(const Blob& file, Loading<>& loading) {
  constexpr char first_thrift_byte = '\xAC';  // Field 10, a struct: `graph_module`.
  const std::optional<std::string> transcoded = from_utf16(file.text());
  const std::string_view text = transcoded ? *transcoded : file.text();
  Archive& archive = loading.archive();
  Model& model = archive.models["model"];
  if (text.starts_with(first_thrift_byte)) {
    archive.origin.format = Format::thrift;
    loading.decode("",
                   [&](const ReadOptions& options) { model.program = from_binary<Program>(file.bytes(), options); });
    adopt_version(model.program, loading);
  } else if (without_leading_space(text).starts_with('{')) {
    archive.origin.format = Format::json;
    read_program(text, "", model, loading);
  } else {
    fail_wrong_file(describe_file(text));
  }
}

template <class Program = ExportedProgram>
Rope write_bare(const Archive& archive, const Saving& saving) {
  const Program& program = only_model(archive, saving).program;
  const WriteOptions options{.structured = saving.options.structured_treespec};
  return {saving.format == Format::json ? Blob(to_json(program, options)) : Blob(to_binary(program, options))};
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
