// Python objects as data: what a pickle would build, with nothing imported or called.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/tensor/tensor.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

inline constexpr Tag<"as_big_int"> as_big_int;
inline constexpr Tag<"as_bytes"> as_bytes;
inline constexpr Tag<"as_dict"> as_dict;
inline constexpr Tag<"as_global"> as_global;
inline constexpr Tag<"as_instance"> as_instance;
inline constexpr Tag<"as_list"> as_list;
inline constexpr Tag<"as_storage"> as_storage;
inline constexpr Tag<"as_tuple"> as_tuple;

struct PyItem;
struct PyInstance;

/// A class, function or constant that Python would import.
struct PyGlobal {
  std::string module{};
  std::string name{};
  static constexpr Ids<10, 20> ids{};
};

/// A storage that is no part of a plain tensor, such as that of a quantized one.
struct PyStorage {
  PyGlobal type{};
  std::string location{};
  std::int64_t count{};  ///< In elements of `type`.
  Blob data{};
  static constexpr Ids<10, 20, 30, 40> ids{};
};

/// Any pickled object. `as_big_int` has the little-endian two's complement of an integer beyond 64 bits.
// clang-format off
struct PyValue : Union<Case<as_none, bool, 10>,
                       Case<as_bool, bool, 20>,
                       Case<as_int, std::int64_t, 30>,
                       Case<as_big_int, Bytes, 40>,
                       Case<as_float, double, 50>,
                       Case<as_string, std::string, 60>,
                       Case<as_bytes, Bytes, 70>,
                       Case<as_tensor, Tensor, 80>,
                       Case<as_tuple, std::vector<PyValue>, 90>,
                       Case<as_list, std::vector<PyValue>, 100>,
                       Case<as_dict, std::vector<PyItem>, 110>,
                       Case<as_global, PyGlobal, 120>,
                       Case<as_storage, PyStorage, 130>,
                       Case<as_instance, Box<PyInstance>, 140>> {
  using Union::Union;
};
// clang-format on

/// One item of a dict. Any object may be its key.
struct PyItem {
  PyValue key{};
  PyValue value{};
  static constexpr Ids<10, 20> ids{};
};

/// The recipe for an object of any other class: a namedtuple, a dataclass, an `OrderedDict`, an enum member.
struct PyInstance {
  PyValue callable{};  ///< Nearly always a `PyGlobal`.
  std::vector<PyValue> args{};
  bool calls_new = false;          ///< `callable.__new__(callable, *args)` rather than `callable(*args)`.
  std::vector<PyValue> items{};    ///< Appended next.
  std::vector<PyItem> entries{};   ///< Then assigned by key.
  std::optional<PyValue> state{};  ///< Set last; usually a dict of the attributes.
  static constexpr Ids<10, 20, 30, 40, 50, 60> ids{};
};

/// Calls `function` with a value and then with all that it contains, in the order of the pickle.
///
///     for_each_part(model.example_inputs->args.at(0), [](const PyValue& part) { std::cout << part.tag(); });
template <detail::MaybeConst<PyValue> Value, class Function>
void for_each_part(Value& value, Function&& function) {
  const auto in_list = [&](auto& items) {
    for (Value& item : items) for_each_part(item, function);
  };
  const auto in_dict = [&](auto& entries) {
    for (auto& entry : entries) {
      for_each_part(entry.key, function);
      for_each_part(entry.value, function);
    }
  };
  function(value);
  if (auto* items = value.get_if(as_tuple)) in_list(*items);
  if (auto* items = value.get_if(as_list)) in_list(*items);
  if (auto* entries = value.get_if(as_dict)) in_dict(*entries);
  if (auto* boxed = value.get_if(as_instance)) {
    auto& instance = **boxed;
    for_each_part(instance.callable, function);
    in_list(instance.args);
    in_list(instance.items);
    in_dict(instance.entries);
    if (instance.state) for_each_part(*instance.state, function);
  }
}

namespace detail {

/// The entries of a dict, or of an instance of a class such as `OrderedDict`; else null.
inline const std::vector<PyItem>* entries_of(const PyValue& value) {
  if (const auto* instance = value.get_if(as_instance)) return &(*instance)->entries;
  return value.get_if(as_dict);
}

/// `module.name` of a global; else empty.
inline std::string global_name(const PyValue& value) {
  const PyGlobal* global = value.get_if(as_global);
  return global != nullptr ? concat({global->module, ".", global->name}) : std::string();
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
