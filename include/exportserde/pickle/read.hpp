// Reading a pickle, or a whole `torch.save` file, as a tree of values.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/pickle/machine.hpp"
#include "exportserde/pickle/rebuild.hpp"
#include "exportserde/pickle/value.hpp"
#include "exportserde/zip/read.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle {

/// A plain pickle holds a storage as a small file in the format that `torch.save` had before PyTorch 1.6: five pickles
/// (a magic number, a protocol, facts about the machine, the storage's persistent ID and a list of keys), then the
/// number of elements, then the data.
template <class = void>
[[EXPORTSERDE_COLD]] PyStorage read_legacy_storage(ByteView file, PickleBudget& budget) {
  const auto damaged = [] { fail(ErrorCode::malformed, {"the bytes are not a saved storage"}); };
  PyStorage storage;
  for (int index = 0; index < 5; ++index) {
    Machine<> machine(file, budget);
    const Cell& root = machine.run();
    file = file.subspan(machine.offset());
    if (index != 3) continue;
    if (root.kind != Kind::persistent || root.args->items.size() < 5) damaged();
    const std::vector<Cell*>& id = root.args->items;
    if (id[1]->kind != Kind::global || id[3]->kind != Kind::text || id[4]->kind != Kind::integer) damaged();
    storage = {{std::string(id[1]->module), std::string(id[1]->text)}, std::string(id[3]->text), id[4]->number};
  }
  if (file.size() < sizeof(std::int64_t) || load_le<std::int64_t>(file.data()) != storage.count) damaged();
  storage.data = Blob(Bytes(file.begin() + sizeof(std::int64_t), file.end()));
  return storage;
}

/// The memory of a cell as a part of a tree, without that of the cells in it.
inline std::size_t own_size(const Cell& cell) {
  return sizeof(PyValue) + cell.text.size() + cell.module.size() + (cell.callable != nullptr ? sizeof(PyInstance) : 0);
}

/// The memory of the whole tree, found without making it. `known` has that of each cell by its address.
template <class = void>
[[EXPORTSERDE_COLD]] std::uint64_t tree_size(const Cell& cell, Dict<std::uint64_t>& known, std::size_t depth = 0) {
  const auto [size, is_new] = known.try_emplace(concat({reinterpret_cast<std::uintptr_t>(&cell)}));
  if (is_new) size->second = endless;  // A cycle finds this.
  if (!is_new || depth > ample_depth) return size->second;
  std::uint64_t sum = own_size(cell);
  const auto add = [&](const Cell* part) {
    if (part != nullptr) sum = capped_sum(sum, tree_size(*part, known, depth + 1));
  };
  for (const Cell* part : cell.items) add(part);
  for (const Cell* part : cell.entries) add(part);
  for (const Cell* part : {cell.callable, cell.args, cell.state}) add(part);
  return size->second = sum;
}

/// Copies cells into a tree. A shared cell is copied for each use, against the budget; a cycle ends at the depth limit.
template <class = void>
class TreeBuilder {
 public:
  /// `storages` has the data that persistent IDs name, by key.
  TreeBuilder(const Dict<Blob>& storages, const Limits& limits, PickleBudget& budget, NameSet& dropped_attributes)
      : storages_(&storages), max_depth_(limits.max_depth), budget_(&budget), rebuilder_(dropped_attributes) {}

  PyValue run(const Cell& root) {
    root_ = &root;
    return build(root, 0);
  }

 private:
  [[EXPORTSERDE_COLD]] PyValue build(const Cell& cell, std::size_t depth) {
    if (depth > max_depth_) {
      fail_again(over_depth_limit(max_depth_), {"an object contains itself, or "});
    }
    if (!budget_->take(own_size(cell))) {
      Dict<std::uint64_t> known;
      budget_->refuse(tree_size(*root_, known));
    }
    const ByteView bytes = bytes_of(cell.text);
    switch (cell.kind) {
      case Kind::none: return {as_none, true};
      case Kind::boolean: return {as_bool, cell.number != 0};
      case Kind::integer: return {as_int, cell.number};
      case Kind::big_integer: return {as_big_int, {bytes.begin(), bytes.end()}};
      case Kind::real: return {as_float, std::bit_cast<double>(cell.number)};
      case Kind::text: return {as_string, std::string(cell.text)};
      case Kind::bytes: return {as_bytes, {bytes.begin(), bytes.end()}};
      case Kind::tuple: return {as_tuple, list(cell.items, depth)};
      case Kind::list: return {as_list, list(cell.items, depth)};
      case Kind::dict: return {as_dict, dict(cell.entries, depth)};
      case Kind::global: return {as_global, {std::string(cell.module), std::string(cell.text)}};
      case Kind::persistent: return storage(list(cell.args->items, depth));
      default: return instance(cell, depth);
    }
  }

  [[EXPORTSERDE_COLD]] std::vector<PyValue> list(const std::vector<Cell*>& cells, std::size_t depth) {
    std::vector<PyValue> values;
    for (const Cell* cell : cells) values.push_back(build(*cell, depth + 1));
    values.shrink_to_fit();
    return values;
  }

  [[EXPORTSERDE_COLD]] std::vector<PyItem> dict(const std::vector<Cell*>& cells, std::size_t depth) {
    std::vector<PyItem> items;
    for (std::size_t i = 0; i < cells.size(); i += 2)
      items.push_back({build(*cells[i], depth + 1), build(*cells[i + 1], depth + 1)});
    items.shrink_to_fit();
    return items;
  }

  /// A persistent ID is `("storage", class, key, location, count)`.
  [[nodiscard, EXPORTSERDE_COLD]] PyValue storage(const std::vector<PyValue>& id) const {
    if (id.size() != 5 || !id[0].is(as_string) || id[0].get(as_string) != "storage" || !id[1].is(as_global) ||
        !id[2].is(as_string) || !id[3].is(as_string) || !id[4].is(as_int)) {
      fail(ErrorCode::unsupported, {"the pickle has a persistent ID that is not a storage"});
    }
    const Blob* data = storages_->find(id[2].get(as_string));
    if (data == nullptr) fail(ErrorCode::malformed, {"the storage ", quote(id[2].get(as_string)), " is missing"});
    return {as_storage, {id[1].get(as_global), id[3].get(as_string), id[4].get(as_int), *data}};
  }

  [[EXPORTSERDE_COLD]] PyValue instance(const Cell& cell, std::size_t depth) {
    PyInstance recipe{.callable = build(*cell.callable, depth + 1),
                      .args = list(cell.args->items, depth),
                      .calls_new = cell.kind == Kind::new_object,
                      .items = list(cell.items, depth),
                      .entries = dict(cell.entries, depth)};
    if (cell.state != nullptr) recipe.state = build(*cell.state, depth + 1);
    try {
      if (global_name(recipe.callable) == "torch.storage._load_from_bytes" && recipe.args.size() == 1)
        return {as_storage, read_legacy_storage(recipe.args[0].get(as_bytes), *budget_)};
      if (std::optional<PyValue> plain = rebuilder_.rebuild(recipe)) return std::move(*plain);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit) throw;
      fail(ErrorCode::malformed, {"wrong arguments for ", global_name(recipe.callable), ": ", error.message()});
    }
    return {as_instance, std::move(recipe)};
  }

  const Dict<Blob>* storages_;
  std::size_t max_depth_;
  PickleBudget* budget_;
  const Cell* root_ = nullptr;
  Rebuilder<> rebuilder_;
};

/// The object in a pickle. The names of attributes that were dropped from tensors are added to `dropped_attributes`.
template <class = void>
PyValue read_pickle(ByteView pickle, const Dict<Blob>& storages, zip::Opener& opener, NameSet& dropped_attributes) {
  PickleBudget budget(opener.limits(), pickle.size(), Budget::Scope::load);
  Machine<> machine(pickle, budget);
  return TreeBuilder<>(storages, opener.limits(), budget, dropped_attributes).run(machine.run());
}

/// Throws unless the `byteorder` entry of an archive, if it has one, says `little`.
inline void check_byte_order(const Blob* marker) {
  if (marker != nullptr && !marker->text().starts_with("little")) {
    fail(ErrorCode::unsupported,
         {"the data is big-endian, or its byteorder entry is damaged; only little-endian data is read"});
  }
}

/// The object in a `torch.save` file, which errors call `name`. Its tensors refer to the file and copy nothing.
template <class = void>
PyValue read_torch_save(const Blob& file, std::string_view name, zip::Opener& opener, NameSet& dropped_attributes) {
  return in_entry(name, [&] {
    if (!zip::looks_like_zip(unchecked_bytes(file))) fail(ErrorCode::malformed, {"this is not a torch.save archive"});
    const Dict<Blob> files = opener.open(file, name);
    const std::string_view first = files.empty() ? std::string_view() : files.begin()->first;
    const std::string_view root = first.substr(0, first.find('/') + 1);
    const Blob* pickle = files.find(concat({root, "data.pkl"}));
    if (pickle == nullptr) fail(ErrorCode::malformed, {"the torch.save archive has no data.pkl"});
    check_byte_order(files.find(concat({root, "byteorder"})));
    const std::string folder = concat({root, "data/"});
    Dict<Blob> storages;
    for (const auto& [path, data] : files) {
      if (path.starts_with(folder)) storages[std::string_view(path).substr(folder.size())] = data;
    }
    return in_entry(concat({name, "!", root, "data.pkl"}),
                    [&] { return read_pickle(pickle->bytes(), storages, opener, dropped_attributes); });
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle
