// `exportserde diff`: where two files differ, by path. Tensors compare by their elements, however those are stored.
#include <algorithm>
#include <exportserde.hpp>
#include <iostream>

#include "files.hpp"
#include "hasher.hpp"

namespace cli {
namespace {

using es::Json;

/// An archive as one document, with a digest in place of each run of bytes.
class Summarizer {
 public:
  Summarizer(Hasher& hasher, const es::Limits& limits) : hasher_(&hasher), limits_(limits) {}

  [[nodiscard]] Json archive(const es::Archive& archive) const {
    return Json::Object{
        {"models", each(archive.models, [&](const es::Model& item) { return model(item); })},
        {"extra_files", each(archive.extra_files, [](const std::string& text) { return Json(text); })},
        {"other_entries", each(archive.other_entries, [&](const es::Blob& bytes) { return blob(bytes); })}};
  }

 private:
  template <class Value, class Summarize>
  static Json each(const es::Dict<Value>& items, Summarize summarize) {
    Json::Object all;
    for (const auto& [name, item] : items) all[name] = summarize(item);
    return all;
  }

  [[nodiscard]] Json model(const es::Model& model) const {
    const auto one_tensor = [&](const es::Tensor& item) { return tensor(item); };
    return Json::Object{
        {"program", es::from_json<Json>(es::to_json(model.program), {.limits = unlimited_memory()})},
        {"state_dict", each(model.state_dict, one_tensor)},
        {"constants", each(model.constants, one_tensor)},
        {"custom_objects", each(model.custom_objects, [&](const es::CustomObject& item) { return blob(item.pickle); })},
        {"example_inputs", model.example_inputs ? examples(*model.example_inputs) : Json()}};
  }

  /// The program has passed the limit once, and takes more room as a document of no fixed shape.
  [[nodiscard]] es::Limits unlimited_memory() const {
    return {.max_depth = limits_.max_depth, .max_decoded_bytes = SIZE_MAX};
  }

  [[nodiscard]] Json blob(const es::Blob& bytes) const {
    return hasher_->digest(es::make_tensor(es::ScalarType::BYTE, {static_cast<std::int64_t>(bytes.size())}, bytes));
  }

  [[nodiscard]] Json tensor(const es::Tensor& tensor) const {
    Json::Object facts{{"dtype", to_string(tensor.dtype)},
                       {"shape", Json::List(tensor.sizes.begin(), tensor.sizes.end())},
                       {"device", to_string(tensor.device)},
                       {"sha256", hasher_->digest(tensor)}};
    if (tensor.pickled) facts["pickle"] = blob(*tensor.pickled);
    return facts;
  }

  [[nodiscard]] Json examples(const es::ExampleInputs& inputs) const {
    Json::List args;
    for (const es::PyValue& value : inputs.args) args.push_back(parts(value));
    return Json::Object{{"args", args},
                        {"kwargs", each(inputs.kwargs, [&](const es::PyValue& v) { return parts(v); })}};
  }

  /// A lone value, or a container and all that it holds, in the order of the pickle.
  [[nodiscard]] Json parts(const es::PyValue& whole) const {
    const auto plain = [](const auto& value) { return Json(value); };
    const auto bytes = [&](const es::Bytes& value) { return blob(es::Blob(value)); };
    Json::List all;
    for_each_part(whole, [&](const es::PyValue& part) {
      all.push_back(visit(part, on(es::as_none, [] { return Json(); }), on(es::as_bool, plain), on(es::as_int, plain),
                          on(es::as_float, plain), on(es::as_string, plain), on(es::as_big_int, bytes),
                          on(es::as_bytes, bytes),
                          on(es::as_tensor, [&](const es::Tensor& value) { return tensor(value); }),
                          on(es::as_storage, [&](const es::PyStorage& value) { return blob(value.data); }),
                          on(es::as_global, [](const es::PyGlobal& g) { return Json(g.module + "." + g.name); }),
                          es::otherwise([&] { return Json(part.tag()); })));
    });
    return all.size() == 1 ? all[0] : all;
  }

  Hasher* hasher_;
  es::Limits limits_;
};

class Comparison {
 public:
  [[nodiscard]] bool found_any() const { return found_any_; }

  /// Either side may be absent.
  void compare(const Json* a, const Json* b) {
    if (a != nullptr && b != nullptr) {
      if (a->is<Json::Object>() && b->is<Json::Object>())
        return members(a->get<Json::Object>(), b->get<Json::Object>());
      if (a->is<Json::List>() && b->is<Json::List>()) return items(a->get<Json::List>(), b->get<Json::List>());
      if (are_same(*a, *b)) return;
    }
    found_any_ = true;
    const std::string left = a != nullptr ? es::to_json(*a) : "(absent)";
    const std::string right = b != nullptr ? es::to_json(*b) : "(absent)";
    const auto common = static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
    std::cout << es::printable(excerpt(path_, path_.size(), 400) + ": " + excerpt(left, common) + " -> " +
                               excerpt(right, common))
              << '\n';
  }

 private:
  /// A NaN equals itself, and the two zeros differ.
  static bool are_same(const Json& a, const Json& b) {
    return a.is<double>() ? es::to_json(a) == es::to_json(b) : a == b;
  }

  /// Of a long text, the part around a position.
  static std::string excerpt(const std::string& text, std::size_t position, std::size_t width = 120) {
    if (text.size() <= width) return text;
    const std::size_t start = std::min(position - std::min(position, width / 2), text.size() - width);
    return (start != 0 ? "..." : "") + text.substr(start, width) + (start + width < text.size() ? "..." : "");
  }

  void step(const std::string& text, const Json* a, const Json* b) {
    const std::size_t size = path_.size();
    path_ += text.substr(size == 0 && text[0] == '.' ? 1 : 0);
    compare(a, b);
    path_.resize(size);
  }

  void members(const Json::Object& a, const Json::Object& b) {
    const auto step_to = [](const std::string& key) {
      const bool is_word = std::ranges::all_of(key, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
      return is_word && !key.empty() ? "." + key : "[" + es::to_json(key) + "]";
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
    for (std::size_t i = 0; i < std::max(left, right); ++i)
      step("[" + std::to_string(i) + "]", i < left ? &a[i] : nullptr, i < right ? &b[i] : nullptr);
  }

  std::string path_;
  bool found_any_ = false;
};

Json summary_of(const Input& input, bool is_canonical) try {
  es::Archive archive = load(input);
  if (is_canonical) {
    for (auto& item : archive.models) {
      es::canonicalize(item.second);
      item.second.program.torch_version.clear();
    }
  }
  Hasher hasher(archive, input.limits);
  return Summarizer(hasher, input.limits).archive(archive);
} catch (const es::Error& error) {
  if (error.code() == es::ErrorCode::io) throw;
  throw es::Error(error.code(), input.path + ": " + error.what());
}

}  // namespace

int diff(const DiffArguments& arguments) {
  Paths({arguments.input.path, arguments.other}).prints();
  Input other = arguments.input;
  other.path = arguments.other;
  const Json a = summary_of(arguments.input, arguments.canonical);
  const Json b = summary_of(other, arguments.canonical);
  Comparison comparison;
  comparison.compare(&a, &b);
  return comparison.found_any() ? bad_file : success;
}

}  // namespace cli
