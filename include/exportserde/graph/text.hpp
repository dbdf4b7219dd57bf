// A model as text, in the manner of PyTorch's own printout.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "exportserde/core/real_text.hpp"
#include "exportserde/graph/api.hpp"
#include "exportserde/tensor/device.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// An ExecuTorch delegate is a string of any size.
inline std::string abridged_quote(std::string_view text) {
  constexpr std::size_t longest = 160;
  if (text.size() <= longest) return quote(text);
  return concat({quote(text.substr(0, longest / 2)), "... (", text.size(), " bytes)"});
}

template <class Enum, std::size_t Count>
std::string torch_name(Enum value, const std::array<std::string_view, Count>& names) {
  const auto index = static_cast<std::size_t>(value);
  return index != 0 && index < Count ? concat({"torch.", names[index]}) : concat({static_cast<int>(value)});
}

/// An argument, or any part of one, as Python would have it.
template <class T>
std::string python_text(const T& part) {
  if constexpr (std::is_same_v<T, bool>) {
    return part ? "True" : "False";
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return std::to_string(part);
  } else if constexpr (std::is_same_v<T, double>) {
    return real_text(part);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return abridged_quote(part);
  } else if constexpr (std::is_same_v<T, ScalarType>) {
    return "torch." + to_string(part);
  } else if constexpr (std::is_same_v<T, MemoryFormat>) {
    return torch_name(part, std::to_array<std::string_view>(
                                {"", "contiguous_format", "channels_last", "channels_last_3d", "preserve_format"}));
  } else if constexpr (std::is_same_v<T, Layout>) {
    return torch_name(part, std::to_array<std::string_view>({"", "sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr",
                                                             "sparse_bsc", "_mkldnn", "strided"}));
  } else if constexpr (std::is_same_v<T, Device>) {
    return quote(to_string(part));
  } else if constexpr (std::is_same_v<T, ComplexValue>) {
    return concat({"complex(", real_text(part.real), ", ", real_text(part.imag), ")"});
  } else if constexpr (TaggedUnion<T>) {
    std::string text = "None";
    with_case<T>(held_index(part), [&](auto held) {
      if constexpr (held.name == "as_name" || held.name == "as_operator") {
        text = op_name(held.of(part));
      } else if constexpr (held.name != "as_none") {
        text = python_text(held.of(part));
      }
    });
    return text;
  } else if constexpr (Map<T>) {
    return concat(
        {"{",
         join(part, ", ", [](const auto& item) { return concat({quote(item.first), ": ", python_text(item.second)}); }),
         "}"});
  } else if constexpr (List<T>) {
    return concat({"[", join(part, ", ", [](const typename T::value_type& item) { return python_text(item); }), "]"});
  } else {
    return part.name;
  }
}

/// The arguments of a call. Those of a known operator are named if they have a default or must be.
template <class = void>
std::vector<std::string> argument_texts(const Call& call, const TextOptions& options) {
  std::vector<std::string> texts;
  bool by_keyword = false;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const Operand& operand = call.arguments[i];
    if (const OpParameter* declared = operand.parameter) {
      const bool is_optional_tensor = operand.is_tensor() && !by_keyword;
      by_keyword = by_keyword || declared->is_keyword_only || (declared->default_value && !is_optional_tensor);
    } else {
      by_keyword = call.node->inputs[i].kind == ArgumentKind::KEYWORD;
    }
    if (operand.is_default() && !options.defaults) continue;
    texts.push_back(concat({by_keyword ? operand.name : "", by_keyword ? "=" : "", python_text(*operand.argument)}));
  }
  return texts;
}

template <class = void>
class TextPrinter {
 public:
  TextPrinter(const ResolvedModel& model, const TextOptions& options) : model_(&model), options_(options) {}

  std::string run() {
    for (const Symbol& symbol : model_->symbols())
      line(0, {"# ", symbol.name, " in ", range(symbol), ", from ", source(symbol)});
    line(0, {"def forward("});
    for (const Weight& weight : model_->weights()) {
      line(1, {declaration(weight.value), ",  # ", to_string(weight.kind), " ", weight.name,
               weight.tied_to != nullptr ? concat({", tied to ", weight.tied_to->name}) : ""});
    }
    for (const Value* input : model_->graph().inputs()) {
      if (input != nullptr && input->kind == ValueKind::object) line(1, {declaration(input), ","});
    }
    for (const Port& input : model_->inputs()) {
      const std::string text =
          input.value != nullptr ? declaration(input.value) : concat({input.name, " = ", python_text(*input.argument)});
      line(1, {text, ",  # ", input.path});
    }
    line(0, {"):"});
    calls(model_->graph(), 1);
    ending();
    return std::move(text_);
  }

 private:
  void line(std::size_t depth, Pieces pieces) {
    text_.append(4 * depth, ' ').append(printable(concat(pieces))) += '\n';
  }

  static std::string range(const Symbol& symbol) {
    return concat({"[", symbol.min ? std::to_string(*symbol.min) : "-inf", ", ",
                   symbol.max ? std::to_string(*symbol.max) : "inf", "]"});
  }
  static std::string source(const Symbol& symbol) {
    return symbol.axis ? concat({"axis ", *symbol.axis, " of ", symbol.source->name})
                       : std::string(symbol.source->name);
  }
  static std::string declaration(const Value* value) {
    return value != nullptr ? concat({value->name, ": ", type_text(*value)}) : "_";
  }

  static std::string origin(const Call& call) {
    std::string text = call.module_path();
    if (const auto place = call.source(); place && !place->file.starts_with("<eval_with_key>")) {
      text += concat({text.empty() ? "" : ", ", std::string_view(place->file).substr(place->file.rfind('/') + 1), ":",
                      place->line, place->code.empty() ? "" : ": ", place->code});
    }
    return text;
  }

  void calls(const ResolvedGraph& graph, std::size_t depth) {
    std::string last_origin;
    for (const Call& call : graph.calls()) {
      if (std::string here = origin(call); !here.empty() && here != last_origin) {
        if (call.index != 0) text_ += '\n';
        line(depth, {"# ", here});
        last_origin = std::move(here);
      }
      for (const Operand& operand : call.arguments) {
        if (operand.subgraph != nullptr) subgraph(*operand.subgraph, depth);
      }
      line(depth, {join(call.results, ", ", declaration), call.results.empty() ? "" : " = ", call.op, "(",
                   join(argument_texts(call, options_), ", "), ")"});
    }
  }

  void subgraph(const ResolvedGraph& graph, std::size_t depth) {
    line(depth, {"def ", graph.name(), "(", join(graph.inputs(), ", ", declaration), "):"});
    calls(graph, depth + 1);
    line(depth + 1,
         {"return ", join(graph.outputs(), ", ", [](const Operand& each) { return python_text(*each.argument); })});
  }

  void ending() {
    text_ += '\n';
    for (const Mutation& mutation : model_->mutations())
      line(1, {mutation.target->name, ".copy_(", mutation.value->name, ")"});
    for (const Gradient& gradient : model_->gradients())
      line(1, {gradient.target->name, ".grad = ", gradient.value->name});
    const std::span<const Port> outputs = model_->outputs();
    if (outputs.size() == 1 && outputs[0].path.empty()) return line(1, {"return ", python_text(*outputs[0].argument)});
    line(1, {"return ("});
    for (const Port& output : outputs) line(2, {python_text(*output.argument), ",  # ", output.path});
    line(1, {")"});
  }

  const ResolvedModel* model_;
  TextOptions options_;
  std::string text_;
};

}  // namespace detail

template <class>
std::string to_text(const ResolvedModel& model, const TextOptions& options) {
  return detail::TextPrinter<>(model, options).run();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
