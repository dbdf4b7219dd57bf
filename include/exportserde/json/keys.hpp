// Member names with the punctuation that Python writes around them, made at compile time.
#pragma once

#include <string_view>

#include "exportserde/reflect/names.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::json {

template <class Member>
inline constexpr auto stored_key = fixed_string<Member::name.size() + 6>({", \"", Member::name, "\": "});

/// `, "name": ` for a field or a case; without the comma if it comes first.
template <class Member, bool IsFirst>
inline constexpr std::string_view key_text = stored_key<Member>.view().substr(IsFirst ? 2 : 0);

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::json
