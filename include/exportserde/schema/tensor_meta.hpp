// What PyTorch's export schema says about a tensor: its dtype, device, and sizes that may be symbolic.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/reflect/equal.hpp"
#include "exportserde/schema/tags.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): PyTorch's names, and room for its later values
enum class ScalarType : std::int32_t {
  UNKNOWN = 0,
  BYTE = 1,
  CHAR = 2,
  SHORT = 3,
  INT = 4,
  LONG = 5,
  HALF = 6,
  FLOAT = 7,
  DOUBLE = 8,
  COMPLEXHALF = 9,
  COMPLEXFLOAT = 10,
  COMPLEXDOUBLE = 11,
  BOOL = 12,
  BFLOAT16 = 13,
  UINT16 = 28,
  FLOAT8E4M3FN = 29,
  FLOAT8E5M2 = 30,
  FLOAT8E4M3FNUZ = 31,
  FLOAT8E5M2FNUZ = 32,
  FLOAT8E8M0FNU = 33,
  UINT32 = 34,
  UINT64 = 35,
};

enum class Layout : std::int32_t {
  Unknown = 0,
  SparseCoo = 1,
  SparseCsr = 2,
  SparseCsc = 3,
  SparseBsr = 4,
  SparseBsc = 5,
  _mkldnn = 6,
  Strided = 7,
};

enum class MemoryFormat : std::int32_t {
  Unknown = 0,
  ContiguousFormat = 1,
  ChannelsLast = 2,
  ChannelsLast3d = 3,
  PreserveFormat = 4,
};
// NOLINTEND(readability-identifier-naming, performance-enum-size)

/// A label only: a file that names `cuda` opens on any machine.
struct Device {
  std::string type{};
  std::optional<std::int64_t> index{};
  static constexpr Ids<10, defaulted(20)> ids{};
};

struct SymExprHint : Union<Case<as_int, std::int64_t, 10>, Case<as_bool, bool, 20>, Case<as_float, double, 30>> {
  using Union::Union;
};

/// An expression over size symbols, and its value for the example inputs.
struct SymExpr {
  std::string expr_str{};
  std::optional<SymExprHint> hint{};
  static constexpr Ids<10, defaulted(20)> ids{};
};

/// A size or a stride. `to_expr` parses it.
struct SymInt : Union<Case<as_expr, SymExpr, 10>, Case<as_int, std::int64_t, 20>> {
  using Union::Union;
};

struct SymFloat : Union<Case<as_expr, SymExpr, 10>, Case<as_float, double, 20>> {
  using Union::Union;
};

struct SymBool : Union<Case<as_expr, SymExpr, 10>, Case<as_bool, bool, 20>> {
  using Union::Union;
};

/// What a tensor of a graph is, without its data. Strides and the offset count elements.
struct TensorMeta {
  ScalarType dtype{};
  std::vector<SymInt> sizes{};
  bool requires_grad{};
  Device device{};
  std::vector<SymInt> strides{};
  SymInt storage_offset{as_int, 0};
  Layout layout = Layout::Strided;
  static constexpr Ids<10, 20, 30, 40, 50, 60, 70> ids{};
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
