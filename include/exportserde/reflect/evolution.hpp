// Whether one version of a schema can read what another wrote, decided at compile time.
#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include "exportserde/reflect/kinds.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

class Compatibility {
 public:
  template <class New, class Old>
  constexpr bool reads() {
    if constexpr (std::is_same_v<New, Old>) {
      return true;
    } else if constexpr (Boxed<Old>) {
      return reads<New, typename Old::value_type>();
    } else if constexpr (Boxed<New>) {
      return reads<typename New::value_type, Old>();
    } else if constexpr (Optional<New> && Optional<Old>) {
      return reads<typename New::value_type, typename Old::value_type>();
    } else if constexpr (Optional<New>) {
      return reads<typename New::value_type, Old>();
    } else if constexpr (Stored<Old>) {
      if constexpr (HasTwoForms<Old> && HasTwoForms<New>) {
        if (!reads_record<New, Old>()) return false;
      }
      return reads<New, typename StoredAs<Old>::Type>();
    } else if constexpr (HasTwoForms<New> && Record<Old>) {
      return reads_record<New, Old>();
    } else if constexpr (Stored<New>) {
      return reads<typename StoredAs<New>::Type, Old>();
    } else {
      return reads_same_kind<New, Old>();
    }
  }

 private:
  template <class New, class Old>
  constexpr bool reads_same_kind() {
    if constexpr (Record<New> && Record<Old>) {
      return reads_record<New, Old>();
    } else if constexpr (TaggedUnion<New> && TaggedUnion<Old>) {
      return is_met_again<New, Old>() || with_cases<Old>([&](auto... old) { return (has_case<New>(old) && ...); });
    } else if constexpr (List<New> && List<Old>) {
      return reads<typename New::value_type, typename Old::value_type>();
    } else if constexpr (Map<New> && Map<Old>) {
      return reads<typename New::mapped_type, typename Old::mapped_type>();
    } else if constexpr (Integer<New> && Integer<Old>) {
      return sizeof(New) == sizeof(Old) && std::is_signed_v<New> == std::is_signed_v<Old>;
    } else if constexpr (Enum<New> && Enum<Old>) {
      return reads<std::underlying_type_t<New>, std::underlying_type_t<Old>>();
    } else {
      return std::is_same_v<New, double> && std::is_same_v<Old, float>;
    }
  }

  template <class New, class Old>
  constexpr bool reads_record() {
    return is_met_again<New, Old>() ||
           with_fields<New>([&](auto... field) { return (finds_field<Old>(field) && ...); });
  }

  template <class Old, class F>
  constexpr bool finds_field(F field) {
    return with_fields<Old>([&]<class... O>(O... old) {
      const bool existed = ((O::id == F::id || O::name == F::name) || ...);
      return existed ? (is_same_member(field, old) || ...) : !F::is_required;
    });
  }

  template <class New, class C>
  constexpr bool has_case(C old) {
    return with_cases<New>([&](auto... each) { return (is_same_member(each, old) || ...); });
  }

  /// JSON goes by the name and the binary encoding by the ID, so both must stay.
  template <class NewMember, class OldMember>
  constexpr bool is_same_member(NewMember /*unused*/, OldMember /*unused*/) {
    if constexpr (NewMember::id == OldMember::id && NewMember::name == OldMember::name) {
      return reads<typename NewMember::Type, typename OldMember::Type>();
    } else {
      return false;
    }
  }

  /// Ends the descent into a recursive type: a pair that is being compared already has no new fault to show.
  template <class New, class Old>
  constexpr bool is_met_again() {
    const std::string_view identity = spell_type<void(New*, Old*)>();
    if (position_of(met_, identity) != met_.size()) return true;
    met_.push_back(identity);
    return false;
  }

  std::vector<std::string_view> met_;
};

}  // namespace detail

/// Whether `New` can read everything that `Old` writes, as JSON and as binary. It can after a field is removed, made
/// optional, or added as optional or `defaulted`, and after a union gains a case. It cannot after an ID is reused,
/// moved or retyped, a field is renamed or becomes required, a required field is added, or a union loses a case.
///
///     static_assert(exportserde::can_read<v2::Config, v1::Config>);
template <class New, class Old>
inline constexpr bool can_read = [] { return detail::Compatibility().reads<New, Old>(); }();

}  // namespace exportserde::inline EXPORTSERDE_ABI
