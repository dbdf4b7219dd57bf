// How the rules report. A path is spelled only when there is a finding.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/verify/report.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The last step of a path, which refers to the place before it. That must outlive it.
struct Place {
  std::string_view member{};
  const Place* parent = nullptr;
  std::optional<std::size_t> index{};
  std::optional<std::string_view> key{};

  [[nodiscard]] Place at(std::string_view name) const { return {name, this}; }
  [[nodiscard]] Place at(std::string_view list, std::size_t item) const { return {list, this, item}; }
  [[nodiscard]] Place at(std::string_view map, std::string_view item) const { return {map, this, {}, item}; }

  [[nodiscard]] std::string text() const {
    const std::string before = parent != nullptr ? parent->text() : "";
    return concat({before, before.empty() || member.empty() ? "" : ".", member, index ? index_step(*index) : "",
                   key ? key_step(*key) : ""});
  }
};

class Findings {
 public:
  explicit Findings(Advice advice) : advice_(std::move(advice)) {}

  void error(std::string_view code, const Place& place, Pieces message) { add(Severity::error, code, place, message); }
  void warning(std::string_view code, const Place& place, Pieces message) {
    add(Severity::warning, code, place, message);
  }

  /// Runs `check`, and makes a finding of any error that it throws. Returns whether it threw none.
  template <class Check>
  bool passes(std::string_view code, const Place& place, Check check) {
    try {
      check();
      return true;
    } catch (const Error& fault) {
      error(code, place, {fault.text(advice_)});
      return false;
    }
  }

  /// Whether further findings are dropped. The report has an error then.
  [[nodiscard]] bool is_full() const { return size_ > max_size; }

  [[nodiscard]] Report report() && { return std::move(report_); }

 private:
  /// A long name recurs in the path of all that is below it, so a small file could ask for any amount of text.
  static constexpr std::size_t max_size = std::size_t{16} << 20U;

  [[EXPORTSERDE_COLD]] void add(Severity severity, std::string_view code, const Place& place, Pieces message) {
    if (is_full()) return;
    report_.findings.push_back({std::string(code), severity, place.text(), concat(message)});
    size_ += sizeof(Finding) + report_.findings.back().path.size() + report_.findings.back().message.size();
    if (is_full())
      report_.findings.push_back({.code = "too-many-findings", .message = "further findings are left out"});
  }

  Advice advice_;
  Report report_;
  std::size_t size_ = 0;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
