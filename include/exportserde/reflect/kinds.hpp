// The kinds of type that codecs know, and the two ways to extend them.
#pragma once

#include <concepts>
#include <optional>
#include <type_traits>
#include <vector>

#include "exportserde/core/box.hpp"
#include "exportserde/core/bytes.hpp"
#include "exportserde/core/dict.hpp"
#include "exportserde/reflect/record.hpp"
#include "exportserde/reflect/union.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Specialise this to store a type as another one, in every format.
///
///     template <> struct exportserde::StoredAs<Colour> {
///       using Type = std::string;
///       static std::string store(const Colour& colour);
///       static Colour load(const std::string& text);  // may throw Error
///     };
///
/// A record that is stored as something other than a record or map has two forms. Readers take both, and
/// `WriteOptions::structured` chooses which is written.
template <class T>
struct StoredAs {};

namespace detail {

template <class T>
concept Stored = requires { typename StoredAs<T>::Type; };

/// A record may have `void after_read()`, which runs once its fields are filled.
template <class T>
concept HasAfterRead = requires(T& record) { record.after_read(); };

/// A record may have `std::optional<T> before_write() const`, which gives a record to write in its place, if any.
template <class T>
concept HasBeforeWrite = requires(const T& record) {
  { record.before_write() } -> std::same_as<std::optional<T>>;
};

/// A record as its before-write step leaves it.
template <class T>
class Replaced {
 public:
  constexpr explicit Replaced(const T& record) : record_(&record), replacement_(record.before_write()) {}

  template <class F>
  [[nodiscard]] constexpr const typename F::Type& member() const {
    return F::of(replacement_ ? *replacement_ : *record_);
  }

 private:
  const T* record_;
  std::optional<T> replacement_;
};

/// What a writer makes of a record before it asks the fields for their members.
template <class T>
using AsWritten = std::conditional_t<HasBeforeWrite<T>, const Replaced<T>, const T&>;

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T, class... Candidates>
concept OneOf = (std::same_as<T, Candidates> || ...);

template <class T, class Plain>
concept MaybeConst = OneOf<T, Plain, const Plain>;

template <class T>
concept Integer = std::integral<T> && !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;
template <class T>
concept Real = OneOf<T, float, double>;
template <class T>
concept Enum = std::is_enum_v<T>;
template <class T>
concept Optional = is_optional<T> && !is_optional<typename T::value_type>;
template <class T>
concept Boxed = is_instance<T, Box>;
template <class T>
concept List = is_instance<T, std::vector> && !std::same_as<T, Bytes>;
template <class T>
concept Map = is_instance<T, Dict>;

/// A record that `WriteOptions::structured` writes as itself rather than as its stored type.
template <class T>
concept HasTwoForms = Stored<T> && Record<T> && !Record<typename StoredAs<T>::Type> &&
                      !TaggedUnion<typename StoredAs<T>::Type> && !Map<typename StoredAs<T>::Type>;

template <class>
inline constexpr bool never = false;

/// The last branch of every codec.
template <class T>
void reject_type() {
  static_assert(never<T>,
                "exportserde: unsupported member type; use bool, a number, an enum, std::string, Bytes, std::optional, "
                "std::vector, Dict, Box, a Union or a record with ids, or specialise StoredAs");
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
