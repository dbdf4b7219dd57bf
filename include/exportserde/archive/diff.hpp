// Where two archives differ. Tensors compare by their elements, however those are stored.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "exportserde/archive/api.hpp"
#include "exportserde/json.hpp"
#include "exportserde/pickle/api.hpp"
#include "exportserde/tensor/api.hpp"
#include "exportserde/tensor/device.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// An archive as one document, with a digest in place of each run of bytes.
template <class = void>
class Summarizer {
 public:
  Summarizer(const Limits& limits, Digest digest) : limits_(limits), digest_(std::move(digest)) {}

  [[nodiscard]] Json archive(const Archive& archive) const {
    return Json::Object{{"models", each(archive.models, [&](const Model& item) { return model(item); })},
                        {"extra_files", each(archive.extra_files, [](const std::string& text) { return Json(text); })},
                        {"other_entries", each(archive.other_entries, [&](const Blob& bytes) { return blob(bytes); })}};
  }

 private:
  template <class Value, class Summarize>
  static Json each(const Dict<Value>& items, Summarize summarize) {
    Json::Object all;
    for (const auto& [name, item] : items) all[name] = summarize(item);
    return all;
  }

  [[nodiscard]] Json model(const Model& model) const {
    return Json::Object{
        {"program", from_json<Json>(to_json(model.program), {.limits = unlimited_memory()})},
        {"state_dict", weights(model.state_dict)},
        {"constants", weights(model.constants)},
        {"custom_objects", each(model.custom_objects, [&](const CustomObject& item) { return blob(item.pickle); })},
        {"example_inputs", model.example_inputs ? examples(*model.example_inputs) : Json()}};
  }

  /// The tensors in subclasses come last. A subclass that cannot be read still compares by its pickle.
  [[nodiscard]] Json weights(const Dict<Tensor>& given) const {
    Dict<Tensor> all = given;
    try {
      for (const auto& [name, plain] : unwrap_subclasses(given, limits_)) all[name] = plain;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::io) throw;
    }
    return each(all, [&](const Tensor& item) { return tensor(item); });
  }

  /// The program has passed the limit once, and takes more room as a document of no fixed shape.
  [[nodiscard]] Limits unlimited_memory() const {
    return {.max_depth = limits_.max_depth, .max_decoded_bytes = SIZE_MAX};
  }

  [[nodiscard]] Json blob(const Blob& bytes) const {
    return digest_(make_tensor(ScalarType::BYTE, {static_cast<std::int64_t>(bytes.size())}, bytes));
  }

  [[nodiscard]] Json tensor(const Tensor& tensor) const {
    Json::Object facts{{"dtype", to_string(tensor.dtype)},
                       {"shape", Json::List(tensor.sizes.begin(), tensor.sizes.end())},
                       {"device", to_string(tensor.device)},
                       {"sha256", digest_(tensor)}};
    if (tensor.pickled) facts["pickle"] = blob(*tensor.pickled);
    return facts;
  }

  [[nodiscard]] Json examples(const ExampleInputs& inputs) const {
    Json::List args;
    for (const PyValue& value : inputs.args) args.push_back(parts(value));
    return Json::Object{{"args", args}, {"kwargs", each(inputs.kwargs, [&](const PyValue& v) { return parts(v); })}};
  }

  /// A lone value, or a container and all that it holds, in the order of the pickle.
  [[nodiscard]] Json parts(const PyValue& whole) const {
    const auto plain = [](const auto& value) { return Json(value); };
    const auto bytes = [&](const Bytes& value) { return blob(Blob(value)); };
    Json::List all;
    for_each_part(whole, [&](const PyValue& part) {
      all.push_back(visit(part, on(as_none, [] { return Json(); }), on(as_bool, plain), on(as_int, plain),
                          on(as_float, plain), on(as_string, plain), on(as_big_int, bytes), on(as_bytes, bytes),
                          on(as_tensor, [&](const Tensor& value) { return tensor(value); }),
                          on(as_storage, [&](const PyStorage& value) { return blob(value.data); }),
                          on(as_global, [](const PyGlobal& g) { return Json(g.module + "." + g.name); }),
                          otherwise([&] { return Json(part.tag()); })));
    });
    return all.size() == 1 ? all[0] : all;
  }

  Limits limits_;
  Digest digest_;
};

template <class = void>
class Comparison {
 public:
  explicit Comparison(const std::function<void(const Difference&)>& report) : report_(&report) {}

  /// Either side may be absent.
  void compare(const Json* a, const Json* b) {
    if (a != nullptr && b != nullptr) {
      if (a->is<Json::Object>() && b->is<Json::Object>())
        return members(a->get<Json::Object>(), b->get<Json::Object>());
      if (a->is<Json::List>() && b->is<Json::List>()) return items(a->get<Json::List>(), b->get<Json::List>());
      if (are_same(*a, *b)) return;
    }
    (*report_)({.path = path_, .left = a, .right = b});
  }

 private:
  /// A NaN equals itself, and the two zeros differ.
  static bool are_same(const Json& a, const Json& b) { return a.is<double>() ? to_json(a) == to_json(b) : a == b; }

  void step(const std::string& text, const Json* a, const Json* b) {
    const std::size_t size = path_.size();
    path_ += text.substr(size == 0 && text[0] == '.' ? 1 : 0);
    compare(a, b);
    path_.resize(size);
  }

  void members(const Json::Object& a, const Json::Object& b) {
    const auto step_to = [](const std::string& key) {
      const bool is_word = std::ranges::all_of(key, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
      return is_word && !key.empty() ? "." + key : "[" + to_json(key) + "]";
    };
    for (const auto& [key, value] : a) step(step_to(key), &value, b.find(key));
    for (const auto& [key, value] : b) {
      if (!a.contains(key)) step(step_to(key), nullptr, &value);
    }
  }

  /// Of lists of two lengths, the common end is set aside, so that one inserted item is one difference.
  void items(const Json::List& a, const Json::List& b) {
    std::size_t left = a.size();
    std::size_t right = b.size();
    while (left != right && left != 0 && right != 0 && are_same(a[left - 1], b[right - 1])) {
      --left;
      --right;
    }
    for (std::size_t i = 0; i < (std::max)(left, right); ++i)
      step("[" + std::to_string(i) + "]", i < left ? &a[i] : nullptr, i < right ? &b[i] : nullptr);
  }

  const std::function<void(const Difference&)>* report_;
  std::string path_;
};

}  // namespace detail

template <class>
Json summarize(const Archive& archive, const Limits& limits, const Digest& digest) {
  if (digest) return detail::Summarizer<>(limits, digest).archive(archive);
  check_expansion(archive, limits);
  const auto hash = [&](const Tensor& tensor) { return tensor.has_data() ? Json(sha256(tensor, limits)) : Json(); };
  return detail::Summarizer<>(limits, hash).archive(archive);
}

template <class>
void for_each_difference(const Json& left, const Json& right, const std::function<void(const Difference&)>& report) {
  detail::Comparison<>(report).compare(&left, &right);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
