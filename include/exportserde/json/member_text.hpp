// Checking a JSON text, and finding the members of an object, without reading their values.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "exportserde/json/scanner.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::json {

/// Throws unless `text` is one JSON value.
inline void check_syntax(std::string_view text, const Limits& limits) {
  Scanner in(text, limits);
  in.skip_value();
  in.expect_end();
}

/// Calls `take(key, text)` for each member, for as long as it returns true. Throws if the text up to there is no JSON.
template <class Take>
void for_each_member(std::string_view object, const Limits& limits, Take take) {
  Scanner in(object, limits);
  in.open('{');
  for (bool go = !in.close('}'); go; go = in.more('}')) {
    const std::string key(in.key());
    const char* const start = in.position();
    in.skip_value();
    if (!take(key, std::string_view(start, in.position()))) return;
  }
}

/// The text of the member `key`. Throws if there is none.
inline std::string_view member_text(std::string_view object, std::string_view key, const Limits& limits) {
  std::optional<std::string_view> found;
  for_each_member(object, limits, [&](std::string_view name, std::string_view text) {
    if (name == key) found = text;
    return !found;
  });
  if (!found) fail(ErrorCode::malformed, {"missing key ", quote(key)});
  return *found;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::json
