// The lowerings by operator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/op_signatures.hpp"
#include "exportserde/onnx/site.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

template <class Function>
void for_each_word(std::string_view words, Function function) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    function(word);
    words.remove_prefix((std::min)(word.size() + 1, words.size()));
  }
}

/// Operators are listed as in `relu add.Tensor torchvision::nms`. Each overload is named, so that one with another
/// meaning is reported as missing rather than lowered wrongly.
template <class C>
class Table {
 public:
  struct Entry {
    std::string_view name{};
    Val (*one)(C&) = nullptr;
    Vals (*many)(C&) = nullptr;
    bool is_linear = false;

    Vals operator()(C& site) const { return one != nullptr ? Vals{one(site)} : many(site); }
  };

  void add(std::string_view ops, Val (*lowering)(C&)) { put(ops, {.one = lowering}); }
  void add(std::string_view ops, Vals (*lowering)(C&)) { put(ops, {.many = lowering}); }
  /// For an operator that only moves or adds elements, and so works on complex tensors part by part.
  void add_linear(std::string_view ops, Val (*lowering)(C&)) { put(ops, {.one = lowering, .is_linear = true}); }
  void add_linear(std::string_view ops, Vals (*lowering)(C&)) { put(ops, {.many = lowering, .is_linear = true}); }

  /// Pairs such as `absolute=abs`. An alias has the overloads of its operator.
  void add_aliases(std::string_view pairs) {
    for_each_word(pairs, [&](std::string_view pair) {
      aliases_[concat({"aten.", pair.substr(0, pair.find('='))})] = pair.substr(pair.find('=') + 1);
    });
  }

  /// Null if there is no lowering. `view_copy` and its like are lowered as the views that they copy.
  [[nodiscard]] const Entry* find(std::string_view op) const {
    if (const Entry* entry = entries_.find(op)) return entry;

    const std::string_view base = op.substr(0, op.rfind('.'));
    const std::string_view overload = op.substr(base.size());
    if (const std::string_view* name = aliases_.find(base)) return entries_.find(concat({"aten.", *name, overload}));
    constexpr std::string_view copy = "_copy";
    if (!base.ends_with(copy)) return nullptr;
    const std::string view = concat({base.substr(0, base.size() - copy.size()), overload});
    const OpSignature* signature = OpSignatures().find(view);
    const bool is_view = signature != nullptr && !signature->results.empty() && !signature->results[0].alias.empty();
    return is_view ? entries_.find(view) : nullptr;
  }

  /// Every operator that `find` knows.
  [[nodiscard]] List<std::string> ops() const {
    List<std::string> all;
    for (const auto& [op, entry] : entries_) {
      all.push_back(op);
      const std::string overload = op.substr(op.rfind('.'));
      std::vector<std::string> others{concat({"aten.", entry.name, "_copy", overload})};
      for (const auto& [alias, name] : aliases_) {
        if (name == entry.name) others.push_back(alias + overload);
      }
      for (const std::string& other : others) {
        if (find(other) == &entry && OpSignatures().find(other) != nullptr) all.push_back(other);
      }
    }
    return all;
  }

 private:
  void put(std::string_view ops, Entry entry) {
    for_each_word(ops, [&](std::string_view op) {
      const std::string_view rest = op.substr(op.rfind(':') + 1);
      entry.name = rest.substr(0, rest.find('.'));
      const std::string full = dotted_op_name(op);
      const bool has_overloads = !op.starts_with("higher_order::") && op.find("memory::") == std::string_view::npos;
      entries_[has_overloads ? full : full.substr(0, full.rfind('.'))] = entry;
    });
  }

  Dict<Entry> entries_;
  Dict<std::string_view> aliases_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
