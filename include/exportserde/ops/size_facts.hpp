// What is proved about the sizes of one program. A graph asks the same few questions, so the answers are kept.
#pragma once

#include <string>
#include <string_view>

#include "exportserde/ops/shapes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A proof holds for all sizes that the program accepts, 0 and 1 among them.
template <class = void>
class SizeFacts {
 public:
  explicit SizeFacts(const Dict<RangeConstraint>& ranges) : ranges_(ranges) {}

  [[nodiscard]] const Dict<RangeConstraint>& ranges() const { return ranges_; }

  /// A new symbol, named by `prefix` and a number.
  Expr add_symbol(std::string_view prefix, const RangeConstraint& range) {
    std::string name;
    while (name.empty() || ranges_.contains(name)) name = concat({prefix, next_number_++});
    ranges_[name] = range;
    return Expr::symbol(name);
  }

  void set_least(const Expr& symbol, std::int64_t least) { ranges_[symbol.name()].min_val = least; }

  /// Keeps `add_symbol` from using the name of a symbol that has no range.
  void reserve(const std::string& name) { ranges_.try_emplace(name); }

  Expr normal(const Expr& size) {
    if (size.operands().empty()) return size;
    const auto [item, is_new] = normal_forms_.try_emplace(to_string(size));
    if (is_new) item->second = simplify(size);
    return item->second;
  }

  Truth decided(const Expr& condition) {
    const auto [item, is_new] = truths_.try_emplace(to_string(condition));
    if (is_new) item->second = decide(condition, ranges_);
    return item->second;
  }

  bool is_at_least(const Expr& size, const Expr& low) {
    if (size.integer() && low.integer()) return size.integer() >= low.integer();
    return size == low || decided(Expr::apply(ExprKind::less_equal, {low, size})) == Truth::yes;
  }

  Truth equality(const Expr& a, const Expr& b) {
    if (a == b) return Truth::yes;
    return a.integer() && b.integer() ? Truth::no : decided(Expr::apply(ExprKind::equal, {a, b}));
  }
  bool is_same(const Expr& a, const Expr& b) { return equality(a, b) == Truth::yes; }
  bool may_be_zero(const Expr& size) { return !is_at_least(size, 1); }

  Expr at_least(const Expr& size, const Expr& low) {
    if (is_at_least(size, low)) return size;
    return is_at_least(low, size) ? low : Expr::apply(ExprKind::max, {size, low});
  }
  Expr at_most(const Expr& size, const Expr& high) {
    if (is_at_least(high, size)) return size;
    return is_at_least(size, high) ? high : Expr::apply(ExprKind::min, {size, high});
  }

  /// Whether `a < b` while each symbol is at least 2. PyTorch orders strides on that assumption.
  bool is_usually_less(const Expr& a, const Expr& b) {
    if (a.integer() && b.integer()) return a.integer() < b.integer();
    Dict<Expr> raised;
    const Expr condition = Expr::apply(ExprKind::less, {a, b});
    for_each_symbol(condition, [&](const std::string& name) { raised[name] = Expr::symbol("s_" + name) + 2; });
    for (const auto& item : raised) ranges_["s_" + item.first].min_val = 0;
    return decided(substitute(condition, raised)) == Truth::yes;
  }

 private:
  Dict<RangeConstraint> ranges_;
  Dict<Expr> normal_forms_;
  Dict<Truth> truths_;
  std::size_t next_number_ = 0;
};

/// Where a graph can read each dynamic size, by the size's text. `Source` has the size as its member `expr`.
template <class Source>
class SizeSources {
 public:
  /// Those of `outer` can be read too.
  explicit SizeSources(const SizeSources* outer = nullptr) : outer_(outer) {}

  /// Notes where a size can be read, unless it can be computed already. One like `2*s0` also stands for its symbol.
  void define(const Source& source) {
    if (is_computable(source.expr)) return;
    sources_[to_string(source.expr)] = source;
    const std::optional<Linear> linear = linear_form(source.expr);
    if (linear && find(linear->symbol.name()) == nullptr) sources_[linear->symbol.name()] = source;
  }

  [[nodiscard]] bool is_computable(const Expr& expr) const {
    return !has_symbol(expr, [&](const std::string& name) { return find(name) == nullptr; });
  }

  [[nodiscard]] const Source* find(std::string_view text) const {
    const Source* source = sources_.find(text);
    return source != nullptr || outer_ == nullptr ? source : outer_->find(text);
  }

 private:
  const SizeSources* outer_;
  Dict<Source> sources_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
