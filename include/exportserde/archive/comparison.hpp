// Finding the places at which two documents differ.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/archive/api.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/core/text.hpp"
#include "exportserde/json.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// What `to_json` writes, as a tree. The value has passed the limits once, and takes more room in that form.
template <class T>
Json as_document(const T& value) {
  return from_json<Json>(to_json(value), {no_limits});
}

/// Annotated values compare as their JSON would, but only the parts that differ are turned into JSON.
template <class = void>
class Comparison {
 public:
  explicit Comparison(const std::function<void(const Difference&)>& report) : report_(&report) {}

  /// Compares these two programs when it comes to `place` in the left document.
  void put_programs_at(const Json& place, const ExportedProgram& left, const ExportedProgram& right) {
    programs_[&place] = {&left, &right};
  }

  void compare(const Json& a, const Json& b) {
    if (const auto found = programs_.find(&a); found != programs_.end())
      return compare(*found->second.first, *found->second.second);
    if (a.is<Json::Object>() && b.is<Json::Object>()) return members(a.get<Json::Object>(), b.get<Json::Object>());
    if (a.is<Json::List>() && b.is<Json::List>()) return items(a.get<Json::List>(), b.get<Json::List>());
    if (!are_same(a, b)) (*report_)({.path = path_, .left = &a, .right = &b});
  }

 private:
  /// Those that can be as large as the model, and those on the way from a graph to its subgraphs.
  template <class T>
  static constexpr bool is_walked =
      OneOf<T, ExportedProgram, GraphModule, GraphSignature, Graph, Node, NamedArgument, GraphArgument>;

  template <class T>
  void compare(const T& a, const T& b) {
    if constexpr (is_walked<T>) {
      AsWritten<T> left(a);
      AsWritten<T> right(b);
      for_each_field<T>([&]<class F>(F) { at_key(F::name, &F::of(left), &F::of(right)); });
    } else if constexpr (Boxed<T>) {
      compare(*a, *b);
    } else if constexpr (List<T>) {
      items(a, b);
    } else if constexpr (Map<T>) {
      members(a, b);
    } else if (!are_same(a, b)) {
      if constexpr (std::is_same_v<T, Argument>) {
        if (a.is(as_graph) && b.is(as_graph)) return at_key("as_graph", &a.get(as_graph), &b.get(as_graph));
      }
      compare(as_document(a), as_document(b));
    }
  }

  /// A NaN equals itself, and the two zeros differ.
  static bool are_same(const Json& a, const Json& b) { return a.is<double>() ? to_json(a) == to_json(b) : a == b; }
  template <class T>
  static bool are_same(const T& a, const T& b) {
    return exportserde::equal(a, b);
  }

  template <class T>
  static decltype(auto) document_of(const T& value) {
    if constexpr (std::is_same_v<T, Json>)
      return value;
    else
      return as_document(value);
  }

  /// One of the two may be absent.
  template <class T>
  void at(const std::string& step, const T* a, const T* b) {
    const std::size_t size = path_.size();
    path_ += step.substr(size == 0 && step[0] == '.' ? 1 : 0);
    if (a != nullptr && b != nullptr) {
      compare(*a, *b);
    } else {
      const Json& lone = document_of(a != nullptr ? *a : *b);
      (*report_)({.path = path_, .left = a != nullptr ? &lone : nullptr, .right = a != nullptr ? nullptr : &lone});
    }
    path_.resize(size);
  }

  static std::string step_to(std::string_view key) {
    const bool is_word = ranges::all_of(key, is_word_character);
    return is_word && !key.empty() ? concat({".", key}) : concat({"[", to_json(std::string(key)), "]"});
  }

  template <class T>
  void at_key(std::string_view key, const T* a, const T* b) {
    at(step_to(key), a, b);
  }

  /// Whether there is nothing to report of a pair. A document may hold the place of a program, so it is always walked.
  template <class T>
  static bool is_settled(const T* a, const T* b) {
    return !std::is_same_v<T, Json> && a != nullptr && b != nullptr && are_same(*a, *b);
  }

  template <class T>
  void members(const Dict<T>& a, const Dict<T>& b) {
    for (const auto& [key, value] : a) {
      if (const T* other = b.find(key); !is_settled(&value, other)) at_key(key, &value, other);
    }
    for (const auto& [key, value] : b) {
      if (!a.contains(key)) at_key<T>(key, nullptr, &value);
    }
  }

  /// Of lists of two lengths, the common end is set aside, so that one inserted item is one difference.
  template <class T>
  void items(const std::vector<T>& a, const std::vector<T>& b) {
    std::size_t left = a.size();
    std::size_t right = b.size();
    while (left != right && left != 0 && right != 0 && are_same(a[left - 1], b[right - 1])) {
      --left;
      --right;
    }
    for (std::size_t i = 0; i < (std::max)(left, right); ++i) {
      const T* const first = i < left ? &a[i] : nullptr;
      const T* const second = i < right ? &b[i] : nullptr;
      if (!is_settled(first, second)) at(index_step(i), first, second);
    }
  }

  const std::function<void(const Difference&)>* report_;
  std::map<const Json*, std::pair<const ExportedProgram*, const ExportedProgram*>> programs_;
  std::string path_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
