// The names that the user gives to inputs and outputs, and the patterns that pick several at once.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/core/utf8.hpp"
#include "exportserde/core/wildcards.hpp"
#include "exportserde/onnx/exporting/names.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

template <class = void>
class PortNames {
 public:
  /// `wanted` is `OnnxOptions::renames`.
  PortNames(const Dict<std::string>& wanted, NamePool& names) : wanted_(&wanted), names_(&names) {
    for (const auto& item : wanted) {
      if (!is_utf8(item.second))
        fail(ErrorCode::invalid_argument, {"the new name ", quote(item.second), " is not UTF-8"});
      if (item.first.find('*') != std::string::npos)
        patterns_.push_back(&item);
      else
        patterns_before_[item.first] = patterns_.size();
    }
  }

  /// The final name of the next input or output. A pattern picks it by the name that it would have without any
  /// renaming, which is `stem` with a number if that is taken. It also goes by its stem, unless an earlier one does.
  std::string take(const std::string& stem) {
    if (usual_names_.empty()) unrenamed_ = *names_;
    const std::string usual = usual_names_.emplace_back(unrenamed_.fresh(stem));
    std::optional<std::string> chosen = chosen_for(usual);
    if (stems_.insert(stem) && !chosen) chosen = chosen_for(stem);
    stems_.insert(usual);
    const std::string& wish = chosen ? *chosen : usual;
    std::string name = names_->fresh(wish);
    if (name != wish && (chosen || chosen_.contains(wish)))
      fail(ErrorCode::invalid_argument, {"two values would be named ", quote(wish)});
    if (chosen) chosen_.insert(wish);
    return name;
  }

  /// Throws if a pattern has picked nothing.
  void check() const {
    for (const auto& [pattern, name] : *wanted_) {
      if (used_.contains(pattern)) continue;
      fail(ErrorCode::invalid_argument,
           {"cannot rename ", quote(pattern), ": the inputs and outputs are ", join(usual_names_, ", ")});
    }
  }

 private:
  /// The first entry that fits decides. Only those with wildcards have to be tried in turn.
  std::optional<std::string> chosen_for(const std::string& usual) {
    const std::size_t* const earlier = patterns_before_.find(usual);
    for (const auto* item : ranges::span_of(patterns_).first(earlier != nullptr ? *earlier : patterns_.size())) {
      if (const auto parts = wildcards_in(item->first, usual)) return filled(item->first, *parts, usual);
    }
    return earlier != nullptr ? std::optional(filled(usual, {}, usual)) : std::nullopt;
  }

  std::string filled(const std::string& pattern, const std::vector<std::string_view>& parts, const std::string& usual) {
    used_.insert(pattern);
    const std::string& form = wanted_->at(pattern);
    std::string name;
    for (std::size_t next = 0; const char c : form) {
      if (c == '*' && next == parts.size())
        fail(ErrorCode::invalid_argument, {quote(form), " has more wildcards than ", quote(pattern)});
      name += c == '*' ? parts[next++] : std::string_view(&c, 1);
    }
    if (name.empty()) fail(ErrorCode::invalid_argument, {"the new name of ", quote(usual), " is empty"});
    return name;
  }

  const Dict<std::string>* wanted_;
  std::vector<const Dict<std::string>::value_type*> patterns_;
  Dict<std::size_t> patterns_before_;  ///< For each entry without a wildcard.
  NamePool* names_;
  NamePool unrenamed_;
  std::vector<std::string> usual_names_;
  NameSet stems_;
  NameSet chosen_;
  NameSet used_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
