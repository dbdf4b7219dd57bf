// Names of types, members and enumerators, read from the compiler's description of a function.
#pragma once

#include <boost/pfr/core.hpp>
#include <cstddef>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A string that can be a template argument.
template <std::size_t Size>
struct FixedString {
  constexpr FixedString() = default;
  constexpr FixedString(const char (&literal)[Size + 1]) {  // NOLINT(*-explicit-*,*-c-arrays): as in `Tag<"name">`
    for (std::size_t i = 0; i < Size; ++i) characters[i] = literal[i];
  }
  [[nodiscard]] constexpr std::string_view view() const { return {characters, Size}; }

  char characters[Size + 1]{};  // NOLINT(*-c-arrays): a `std::array` of each size would be much to compile
};

template <std::size_t N>
FixedString(const char (&)[N]) -> FixedString<N - 1>;  // NOLINT(*-c-arrays)

/// The parts, which have `Size` characters in all, as one string.
template <std::size_t Size>
constexpr FixedString<Size> fixed_string(std::initializer_list<std::string_view> parts) {
  FixedString<Size> text;
  std::size_t size = 0;
  for (const std::string_view part : parts) {
    for (const char c : part) text.characters[size++] = c;
  }
  return text;
}

/// Each ends in the spelling of its template argument, and then what `without_ending` takes off.
template <auto Value>
constexpr const char* spell_value() {
  return EXPORTSERDE_THIS_FUNCTION;
}
template <class T>
constexpr const char* spell_type() {
  return EXPORTSERDE_THIS_FUNCTION;
}

/// GCC and Clang end with `T = Name]`, and MSVC with `<Name>(void)` or `<Name<int> >(void)`.
constexpr std::string_view without_ending(std::string_view text) {
  constexpr std::string_view parameters = "(void)";
  if (text.ends_with(parameters)) text.remove_suffix(parameters.size());
  text.remove_suffix(1);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// The last identifier or number of the template argument, outside any template arguments of its own.
constexpr std::string_view spelled_name(std::string_view function) {
  std::string_view text = without_ending(function);
  for (int open = 0; text.back() == '>' || open > 0; text.remove_suffix(1)) {
    if (text.back() == '>') ++open;
    if (text.back() == '<') --open;
  }
  const auto is_part = [](char c) { return is_word_character(c) || static_cast<unsigned char>(c) >= 0x80; };
  while (!is_part(text.back())) text.remove_suffix(1);
  std::size_t start = text.size();
  while (is_part(text[start - 1])) --start;
  return text.substr(start);
}

/// For a record that is only read. PFR would be compiled a second time for a const one.
template <class T>
constexpr T& unconst(const T& record) {
  return const_cast<T&>(record);
}

/// Room for a `T` that is never constructed: only the addresses of its members are used.
template <class T>
union Specimen {  // NOLINT(*-special-member-functions)
  constexpr Specimen() : nothing() {}
  constexpr ~Specimen() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted
  char nothing;
  T value;
};
template <class T>
EXPORTSERDE_IMMORTAL Specimen<T> specimen{};

/// Clang before 18 takes the address of a member as a template argument only inside a class.
template <class Member>
struct Address {
  const Member* pointer;
};
template <class Member>
constexpr Address<Member> address_of(const Member& member) {
  return {&member};
}

// PFR has names of its own from Boost 1.84, but not for types in an unnamed namespace; this way serves both.
template <class T, std::size_t I>
inline constexpr std::string_view spelled_member =
    spelled_name(spell_value<address_of(boost::pfr::get<I>(unconst(specimen<T>.value)))>());

/// A copy, so that the rest of the spelling stays out of the program.
template <class T, std::size_t I>
inline constexpr auto stored_member_name = fixed_string<spelled_member<T, I>.size()>({spelled_member<T, I>});

template <class T, std::size_t I>
inline constexpr std::string_view member_name = stored_member_name<T, I>.view();

/// The name of a class or an enum, without its namespace and its template arguments.
template <class T>
inline constexpr std::string_view type_name = spelled_name(spell_type<T>());

/// The name of an enumerator, or nothing for a value that has none.
template <auto Value>
constexpr std::string_view enumerator_name() {
  const std::string_view word = spelled_name(spell_value<Value>());
  return is_digit(word[0]) ? std::string_view() : word;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
