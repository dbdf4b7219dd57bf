// A drawing in which each module of some depth is one box.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/names.hpp"
#include "exportserde/graph/drawing.hpp"
#include "exportserde/graph/liveness.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A box stands for calls that follow each other, so a module that is called twice gets two, and no edge leads back.
template <class = void>
class OverviewPrinter {
 public:
  OverviewPrinter(const ResolvedModel& model, ModuleTree<> tree, std::size_t depth)
      : model_(&model), drawing_("g", std::move(tree)), depth_(depth), box_of_(model.calls().size()) {}

  std::string run() && {
    for (Run& each : runs()) {
      if (boxes_.empty() || !is_repeated_by(boxes_.back(), each)) boxes_.push_back({.first = each.first});
      for (const Call* call : each.calls) box_of_[call->index] = boxes_.size() - 1;
      Run& box = boxes_.back();
      box = {box.first, each.last, std::move(each.calls), box.repeats + 1};
    }
    for (const Call& call : model_->calls()) {
      if (box_of_[call.index]) add_edges_to(call);
    }
    for (std::size_t i = 0; i < boxes_.size(); ++i) add_box(i);
    std::size_t exits = 0;
    for_each_exit(*model_, tree(), [&](const std::string& title, const Value* value) {
      // A cache has two for each layer.
      const std::string from = value != nullptr ? source(*value) : "";
      const auto [item, is_new] = exits_.try_emplace(concat({from, " ", value != nullptr ? type_text(*value) : ""}));
      if (is_new) item->second = {concat({"out", exits++}), title, value};
      ++item->second.count;
      if (!from.empty()) add_edge(from, item->second.id);
    });
    for (const auto& item : entries_) add_port(item.second, Drawing<>::input_colour);
    for (const auto& item : exits_) add_port(item.second, Drawing<>::output_colour);
    return Drawing<>::document(drawing_.statements() + edges_);
  }

 private:
  /// Calls of one module, or of the last of some repeated ones.
  struct Run {
    std::size_t first = 0;
    std::size_t last = 0;
    std::vector<const Call*> calls{};
    std::size_t repeats = 0;
  };

  /// Inputs or outputs of one type, which meet the same box.
  struct Ports {
    std::string id{};
    std::string title{};
    const Value* value = nullptr;
    std::size_t count = 0;
  };

  [[nodiscard]] const ModuleTree<>& tree() const { return drawing_.tree(); }

  /// A module without children is a box at any depth. Of another, only the calls between its children are.
  [[nodiscard]] bool is_whole(std::size_t module) const {
    return tree()[module].depth == depth_ || (module != 0 && tree()[module].children.empty());
  }

  [[nodiscard]] std::vector<Run> runs() const {
    std::vector<Run> all;
    for (const Call& call : model_->calls()) {
      if (!tree().home(call) || !gives_tensor(call)) continue;
      const std::size_t module = tree().within_depth(*tree().home(call), depth_);
      if (all.empty() || all.back().last != module) all.push_back({module, module});
      all.back().calls.push_back(&call);
    }
    return all;
  }

  static std::string result_text(const Run& run) {
    for (const Value* result : run.calls.back()->results) {
      if (result != nullptr) return type_text(*result);
    }
    return {};
  }

  [[nodiscard]] bool is_repeated_by(const Run& box, const Run& next) const {
    return is_whole(box.last) && tree().repeats(box.last, next.last) && box.calls.size() == next.calls.size() &&
           result_text(box) == result_text(next);
  }

  /// The box that a value comes from. An input is drawn here once for each type and for each box that takes it first.
  std::string source(const Value& value, std::size_t taker = 0) {
    if (value.producer != nullptr && box_of_[value.producer->index])
      return concat({"b", *box_of_[value.producer->index]});
    const auto [known, is_new] = entry_of_.try_emplace(value.name);
    if (!is_new) return known->second;
    Ports& ports = entries_[concat({taker, " ", type_text(value)})];
    if (ports.count++ == 0) ports = {concat({"in", entries_.size()}), title_of(value), &value, 1};
    return known->second = ports.id;
  }

  void add_edge(const std::string& from, const std::string& to) {
    const std::string edge = concat({from, " -> ", to, ";\n"});
    if (from != to && drawn_.insert(edge)) edges_ += edge;
  }

  /// After `x.to(x.dtype)`, export takes the result in the place of `x`, even outside the module that has cast it.
  static const Value& before_idle_cast(const Value& value) {
    const Call* call = value.producer;
    const bool is_cast =
        call != nullptr && call->op.starts_with("aten.to.") && !call->arguments.empty() && (*call)[0].is_tensor();
    return is_cast && (*call)[0].value().dtype == value.dtype ? (*call)[0].value() : value;
  }

  void add_edges_to(const Call& call) {
    const std::size_t box = *box_of_[call.index];
    for (const Value* value : tensor_operands(call)) {
      if (value->weight == nullptr) add_edge(source(before_idle_cast(*value), box), concat({"b", box}));
    }
  }

  void add_box(std::size_t index) {
    const Run& box = boxes_[index];
    const auto& module = tree()[box.last];
    const std::string id = concat({"b", index});
    if (is_whole(box.last)) {
      const std::string path = module.path.empty() ? "model" : tree().range_text(box.first, box.last);
      const std::string times = box.repeats == 1 ? "" : concat({box.repeats, " x "});
      drawing_.add_box(id, {concat({path, ": ", times, module.type}), result_text(box)}, {}, module.parent);
    } else {
      const std::string more = box.calls.size() == 1 ? "" : concat({box.calls.size(), " calls, up to "});
      drawing_.add_box(id, {concat({more, box.calls.back()->op}), result_text(box)}, Drawing<>::plain_colour, box.last);
    }
  }

  void add_port(const Ports& ports, std::string_view colour) {
    const std::string more = ports.count == 1 ? "" : concat({" and ", ports.count - 1, " more"});
    drawing_.add_box(ports.id, {ports.title + more, ports.value != nullptr ? type_text(*ports.value) : ""}, colour);
  }

  const ResolvedModel* model_;
  Drawing<> drawing_;
  std::size_t depth_;
  std::vector<Run> boxes_;
  std::vector<std::optional<std::size_t>> box_of_;  ///< For each call.
  Dict<Ports> entries_;
  Dict<Ports> exits_;
  Dict<std::string> entry_of_;  ///< By the name of a value.
  NameSet drawn_;
  std::string edges_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
