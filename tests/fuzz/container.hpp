// An archive as plain text, so that a mutation is not stopped by a CRC. Entries are `\n--- NAME\n` and then the data.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exportserde/zip.hpp>
#include <exportserde/zip/read.hpp>
#include <exportserde/zip/write.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace fuzz {

namespace es = exportserde;

inline constexpr std::string_view entry_mark = "\n--- ";

/// The entries of a nested archive are named `outer!inner`.
inline std::string flattened(const es::Dict<es::Blob>& entries, const std::string& outer = {}) {
  std::string text;
  for (const auto& [name, data] : entries) {
    if (es::detail::zip::looks_like_zip(data.bytes())) {
      text += flattened(es::detail::zip::Opener().open(data), name + "!");
    } else {
      text += es::detail::concat({entry_mark, outer, name, "\n", data.text()});
    }
  }
  return text;
}

/// The ZIP archive that a text stands for, with all its CRCs right. A text without entries stands for itself.
inline es::Blob repacked(std::string_view text) {
  if (!text.starts_with(entry_mark)) return es::Blob(std::string(text));
  es::detail::zip::Writer out;
  es::Dict<es::detail::zip::Writer> nested;
  while (!text.empty()) {
    text.remove_prefix(entry_mark.size());
    const std::string_view entry = text.substr(0, text.find(entry_mark));
    text.remove_prefix(entry.size());
    const std::string_view name = entry.substr(0, entry.find('\n'));
    const std::string data(entry.substr(std::min(name.size() + 1, entry.size())));
    const std::size_t bang = name.find('!');
    bang == std::string_view::npos ? out.add(name, data)
                                   : nested[name.substr(0, bang)].add(name.substr(bang + 1), data);
  }
  for (auto& [name, inner] : nested) out.add(name, std::move(inner).finish());
  return es::Blob(es::detail::joined(std::move(out).finish()));
}

}  // namespace fuzz
