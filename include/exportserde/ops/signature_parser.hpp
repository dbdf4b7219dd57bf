// Reading the signature of an operator from PyTorch's text.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/real_text.hpp"
#include "exportserde/ops/op_signature.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
class SchemaParser {
 public:
  explicit SchemaParser(std::string_view text) : text_(text) {}

  [[nodiscard]] OpSignature parse() const {
    const std::size_t open = text_.find('(');
    const std::vector<std::string_view> halves = split(text_.substr((std::min)(open, text_.size())), "->");
    if (open == 0 || halves.size() != 2) reject("expected name(arguments) -> results");
    OpSignature signature{.op = dotted_op_name(trimmed(text_.substr(0, open)))};
    bool is_keyword_only = false;
    for (const std::string_view item : split(inside(halves[0], "()"), ",")) {
      if (item == "*") {
        is_keyword_only = true;
      } else {
        signature.arguments.push_back(parameter(item, is_keyword_only));
        if (!is_identifier(signature.arguments.back().name)) reject("an argument has no name");
      }
    }
    const std::string_view results = halves[1].starts_with('(') ? inside(halves[1], "()") : halves[1];
    for (const std::string_view item : split(results, ",")) signature.results.push_back(parameter(item, false));
    return signature;
  }

 private:
  [[noreturn]] void reject(std::string_view cause) const {
    fail(ErrorCode::invalid_argument, {cause, " in the signature ", quote(text_)});
  }

  static std::string_view trimmed(std::string_view text) {
    text.remove_prefix((std::min)(text.find_first_not_of(" \n"), text.size()));
    return text.substr(0, text.find_last_not_of(" \n") + 1);
  }

  [[nodiscard]] std::string_view inside(std::string_view text, std::string_view pair) const {
    if (text.size() < 2 || text.front() != pair[0] || text.back() != pair[1]) reject(concat({"expected ", pair}));
    return trimmed(text.substr(1, text.size() - 2));
  }

  /// The parts between separators that are outside brackets and strings.
  static std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
    std::vector<std::string_view> parts;
    std::size_t start = 0;
    int depth = 0;
    char quote_mark = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if (quote_mark != 0) {
        if (c == '\\') ++i;
        if (c == quote_mark) quote_mark = 0;
      } else if (c == '"' || c == '\'') {
        quote_mark = c;
      } else if (c == '(' || c == '[') {
        ++depth;
      } else if (c == ')' || c == ']') {
        --depth;
      } else if (depth == 0 && text.substr(i).starts_with(separator)) {
        parts.push_back(trimmed(text.substr(start, i - start)));
        start = i + separator.size();
      }
    }
    if (!text.empty()) parts.push_back(trimmed(text.substr(start)));
    return parts;
  }

  [[nodiscard]] OpParameter parameter(std::string_view text, bool is_keyword_only) const {
    const std::vector<std::string_view> sides = split(text, "=");
    if (sides.empty() || sides[0].empty()) reject("an argument is empty");
    const std::vector<std::string_view> words = split(sides[0], " ");
    OpParameter result{.name = std::string(words.size() > 1 ? words.back() : ""),
                       .type = std::string(words[0]),
                       .is_keyword_only = is_keyword_only};
    const std::size_t open = result.type.find('(');
    if (result.type.starts_with("Tensor") && open != std::string::npos) {
      const std::string mark = result.type.substr(open + 1, result.type.find(')') - open - 1);
      result.alias = mark.substr(0, mark.find_first_of("! "));
      result.is_written = mark.find('!') != std::string::npos;
      result.type.erase(open, mark.size() + 2);
    }
    if (std::erase(result.type, '!') != 0) {  // `Tensor!` is short for a mark that nothing else has.
      result.alias = "$" + result.name;
      result.is_written = true;
    }
    if (sides.size() > 1) result.default_value = literal(sides[1], result.type);
    return result;
  }

  [[nodiscard]] Argument literal(std::string_view text, std::string_view type) const {
    if (text == "None") return {as_none, true};
    if (text.starts_with('"') || text.starts_with('\'')) return {as_string, unescaped(text)};
    if (type.find('[') != std::string_view::npos) return list(text, type);
    if (text == "True" || text == "False") return {as_bool, text == "True"};
    const auto whole = integer(text);
    if (!whole || type.starts_with("float")) return {as_float, real(text)};
    // The enums of the export schema start with an unknown member, and have another order than those of c10.
    if (type.starts_with("ScalarType") && *whole == 24) return {as_scalar_type, ScalarType::FLOAT8E4M3FN};
    if (type.starts_with("ScalarType") && *whole >= 0 && (*whole <= 11 || *whole == 15))
      return {as_scalar_type, *whole == 15 ? ScalarType::BFLOAT16 : static_cast<ScalarType>(*whole + 1)};
    if (type.starts_with("MemoryFormat") && (*whole == 0 || *whole == 1))
      return {as_memory_format, *whole == 0 ? MemoryFormat::ContiguousFormat : MemoryFormat::PreserveFormat};
    if (type.starts_with("Layout") && *whole == 0) return {as_layout, Layout::Strided};
    if (!type.starts_with("int") && !type.starts_with("SymInt") && type != "Scalar" && type != "Scalar?")
      reject(concat({"the default ", text, " is not understood"}));
    return {as_int, *whole};
  }

  [[nodiscard]] Argument list(std::string_view text, std::string_view type) const {
    const std::vector<std::string_view> items =
        text.starts_with('[') ? split(inside(text, "[]"), ",") : std::vector(fixed_list_size(type), text);
    std::vector<std::int64_t> wholes;
    std::vector<double> reals;
    std::vector<bool> truths;
    for (const std::string_view item : items) {
      if (type.starts_with("bool")) {
        truths.push_back(item == "True");
      } else if (type.starts_with("float")) {
        reals.push_back(real(item));
      } else {
        if (!integer(item)) reject(concat({"the default ", text, " is not understood"}));
        wholes.push_back(*integer(item));
      }
    }
    if (type.starts_with("bool")) return {as_bools, truths};
    return type.starts_with("float") ? Argument(as_floats, reals) : Argument(as_ints, wholes);
  }

  static std::optional<std::int64_t> integer(std::string_view text) {
    using Named = std::pair<std::string_view, std::int64_t>;
    for (const auto& [name, number] : {Named{"Mean", 1}, {"long", 4}, {"contiguous_format", 0}, {"strided", 0}}) {
      if (text == name) return number;
    }
    std::int64_t whole = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional(whole) : std::nullopt;
  }

  [[nodiscard]] double real(std::string_view text) const {
    const auto value = parse_real(text);
    if (!value) reject(concat({"the default ", text, " is not understood"}));
    return *value;
  }

  static std::string unescaped(std::string_view text) {
    std::string plain;
    for (std::size_t i = 1; i + 1 < text.size(); ++i) {
      if (text[i] == '\\') ++i;
      plain += text[i];
    }
    return plain;
  }

  std::string_view text_;
};

}  // namespace detail

template <class>
OpSignature parse_op_signature(std::string_view text) {
  return detail::SchemaParser<>(text).parse();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
