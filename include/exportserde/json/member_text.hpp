// Finding one member of a JSON object without reading the others.
#pragma once

#include <string_view>

#include "exportserde/json/scanner.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::json {

/// The text of the member `key`. Throws if there is none, or if the text before its end is no JSON.
template <class = void>
std::string_view member_text(std::string_view object, std::string_view key, const Limits& limits) {
  Scanner in(object, limits);
  in.open('{');
  for (bool go = !in.close('}'); go; go = in.more('}')) {
    const bool is_wanted = in.key() == key;
    const char* const start = in.position();
    in.skip_value();
    if (is_wanted) return {start, in.position()};
  }
  fail(ErrorCode::malformed, {"missing key ", quote(key)});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::json
