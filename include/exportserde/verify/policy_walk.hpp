// Visits all that can be reached from a record, each string with its policy. A member without one does not compile.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "exportserde/pickle/value.hpp"
#include "exportserde/schema/graph.hpp"
#include "exportserde/verify/findings.hpp"
#include "exportserde/verify/policies.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Whether a member of this type holds more than numbers, and records or unions whose own members have policies.
template <class T>
constexpr bool needs_policy() {
  if constexpr (Optional<T> || List<T> || Boxed<T>) {
    return needs_policy<typename T::value_type>();
  } else if constexpr (Map<T>) {
    return needs_policy<typename T::mapped_type>();
  } else {
    return OneOf<T, Argument, PyValue> || !(std::is_arithmetic_v<T> || Enum<T> || Record<T> || TaggedUnion<T>);
  }
}

template <class T>
constexpr bool has_keys() {
  if constexpr (Optional<T> || List<T> || Boxed<T>) {
    return has_keys<typename T::value_type>();
  } else {
    return Map<T>;
  }
}

/// Where the walk is.
struct WalkPosition {
  Place place;
  Policy policy = Policy::undeclared;
  Policy key_policy = Policy::undeclared;
  Policy role = Policy::reference;  ///< That of the nearest argument, signature or tree spec above.
  const Place* call = nullptr;      ///< The nearest node above.

  [[nodiscard]] WalkPosition moved_to(const Place& inner) const { return {inner, policy, key_policy, role, call}; }
};

/// Calls `judge.check(text, position)` for each string and key. For every part, of any type, it first calls
/// `judge.see(part, position)`, which is for the rules that relate several members.
template <class Judge>
class PolicyWalk {
 public:
  explicit PolicyWalk(Judge& judge) : judge_(&judge) {}

  template <class T>
  void walk(const T& part, const WalkPosition& at) {
    judge_->see(part, at);
    if constexpr (std::is_same_v<T, std::string>) {
      judge_->check(part, at);
    } else if constexpr (Optional<T>) {
      if (part) walk(*part, at);
    } else if constexpr (Boxed<T>) {
      walk(*part, at);
    } else if constexpr (List<T>) {
      for (std::size_t i = 0; i < part.size(); ++i) walk(part[i], at.moved_to(at.place.at("", i)));
    } else if constexpr (Map<T>) {
      for (const auto& item : part) {
        const WalkPosition inner = at.moved_to(at.place.at("", item.first));
        judge_->check(item.first, {inner.place, at.key_policy, at.key_policy, at.role, at.call});
        walk(item.second, inner);
      }
    } else if constexpr (Record<T>) {
      for_each_field<T>([&](auto field) { walk_member(part, field, at); });
    } else if constexpr (TaggedUnion<T> && !std::is_same_v<T, PyValue>) {
      with_case<T>(held_index(part), [&](auto held) { walk_member(part, held, at); });
    }
  }

 private:
  template <class Owner, class Member>
  void walk_member(const Owner& owner, Member member, const WalkPosition& outer) {
    using Type = typename Member::Type;
    constexpr Policy policy = declared_policy(member_policies, type_name<Owner>, Member::name);
    constexpr Policy key_policy = declared_policy(key_policies, type_name<Owner>, Member::name);
    static_assert((policy != Policy::undeclared || !needs_policy<Type>()) &&
                      (key_policy != Policy::undeclared || !has_keys<Type>()),
                  "exportserde: a member that holds text or arguments needs a row in verify/policies.hpp");

    WalkPosition at{outer.place.at(Member::name), policy, key_policy, is_role(policy) ? policy : outer.role,
                    std::is_same_v<Owner, Node> ? &outer.place : outer.call};
    if constexpr (std::is_same_v<Owner, GraphArgument> && Boxed<Type>) {
      if (at.call != nullptr) at.place = at.call->at("subgraphs", owner.name);
    }
    walk(member.of(owner), at);
  }

  Judge* judge_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
