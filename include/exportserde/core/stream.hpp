// Printing whatever has a `to_string`.
#pragma once

#include <concepts>
#include <ostream>
#include <string>
#include <string_view>

#include "exportserde/core/text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail::lookup {

// These hide the names outside, which leaves only argument-dependent lookup.
void printable();
void to_string();

/// Text that lookup associates with the namespace of `T`. It finds `printable` there only if `T` is the library's.
template <class T>
struct TextBeside : std::string_view {};

template <class T>
concept Printable = requires(const T& value) {
  printable(TextBeside<T>{});
  { to_string(value) } -> std::same_as<std::string>;
};

}  // namespace detail::lookup

/// Prints any of the library's types that has a `to_string`, made `printable`. An overload of your own wins.
///
///     std::cout << value.dtype << value.shape[0];
template <class Traits, detail::lookup::Printable T>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const T& value) {
  return out << printable(to_string(value));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
