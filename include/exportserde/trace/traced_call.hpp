// What a built-in formula sees of its call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/ops/layouts.hpp"
#include "exportserde/ops/literals.hpp"
#include "exportserde/ops/promotion.hpp"
#include "exportserde/trace/formula_table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

using TracedArguments = CheckedList<ProxyArgument>;

template <class>
class Recorder;

/// The arguments in the order of the signature, with the defaults filled in.
template <class Deferred = void>
class TracedCall : public LiteralReader<TracedCall<Deferred>> {
  using Kind = TracedArgument::Kind;

 public:
  /// `source` is the call of the old graph, if this is one and not a step of a formula.
  TracedCall(Recorder<Deferred>& recorder, const OpSignature& signature, TracedArguments arguments, Traits traits = 0,
             const Call* source = nullptr)
      : recorder_(&recorder),
        signature_(&signature),
        arguments_(std::move(arguments)),
        traits_(traits),
        source_(source) {}

  operator Recorder<Deferred>&() const { return *recorder_; }  // NOLINT(*-explicit-*): it stands for that in helpers
  [[nodiscard]] Recorder<Deferred>& recorder() const { return *recorder_; }
  [[nodiscard]] SizeFacts<>& facts() const { return recorder_->facts(); }
  [[nodiscard]] Layouts<> layouts() const { return Layouts<>(facts()); }
  [[nodiscard]] Expr new_data_size() const { return recorder_->new_data_size(); }

  [[nodiscard]] const OpSignature& signature() const { return *signature_; }
  /// Of the operator, without its overload.
  [[nodiscard, EXPORTSERDE_NOINLINE]] std::string_view name() const { return op_stem(signature_->op); }
  [[nodiscard]] const TracedArguments& arguments() const { return arguments_; }

  // ---- What only a call of the old graph knows

  [[nodiscard]] const Call* source() const { return source_; }

  [[nodiscard]] bool needs(std::size_t result) const {
    if (source_ == nullptr || recorder_->is_inferring()) return true;
    return result < source_->results.size() && recorder_->is_needed(source_->results[result]);
  }

  /// With the strides that it has in the program as it was written.
  [[nodiscard]] TensorType original_type(Key key) const {
    return source_ != nullptr ? recorder_->recorded_type((*source_)[place(key).value()].value()) : type(key);
  }

  // ---- Arguments

  [[nodiscard]] const ProxyArgument& operator[](Key key) const {
    static const ProxyArgument none;
    return place(key) ? arguments_[*place(key)] : none;
  }

  /// Whether the overload has this argument, and it is not `None`.
  [[nodiscard, EXPORTSERDE_NOINLINE]] bool has(Key key) const { return (*this)[key].kind != Kind::none; }
  [[nodiscard]] bool has_tensor(Key key) const {
    return (*this)[key].kind == Kind::one && !(*this)[key].tensors.empty();
  }

  [[nodiscard]] Shape numbers(Key key) const {
    const ProxyArgument& given = (*this)[key];
    if (given.kind == Kind::literal || (given.kind != Kind::none && !given.tensors.empty())) mismatch(key, "numbers");
    return given.numbers;
  }

  /// Empty unless the argument is a string.
  [[nodiscard, EXPORTSERDE_NOINLINE]] std::string_view text(Key key) const {
    const std::string* found = literal(key, as_string);
    return found != nullptr ? std::string_view(*found) : std::string_view();
  }

  template <class Tag>
  [[nodiscard]] auto literal(Key key, Tag tag) const {
    return (*this)[key].literal ? (*this)[key].literal->get_if(tag) : nullptr;
  }

  [[nodiscard]] ScalarType given_dtype(Key key) const {
    const ScalarType* dtype = literal(key, as_scalar_type);
    if (dtype == nullptr || find_dtype(*dtype) == nullptr) mismatch(key, "a dtype");
    return *dtype;
  }
  [[nodiscard]] Device given_device() const {
    const Device* device = literal("device", as_device);
    return device != nullptr ? *device : recorder_->device();
  }

  /// A number that stands for a tensor becomes one of int64, float64 or bool with no axes.
  [[nodiscard, EXPORTSERDE_NOINLINE]] Proxy tensor(Key key) const {
    if (has_tensor(key)) return (*this)[key].tensors[0];
    return tensor(key,
                  literal(key, as_complex) != nullptr ? ScalarType::COMPLEXDOUBLE : number_dtype(this->number(key)));
  }
  [[nodiscard, EXPORTSERDE_NOINLINE]] Proxy tensor(Key key, ScalarType dtype) const {
    return recorder_->tensor_of((*this)[key], dtype);
  }
  /// In the dtype that the call computes in.
  [[nodiscard, EXPORTSERDE_NOINLINE]] Proxy input(Key key = 0) const { return tensor(key, dtype()); }
  /// The same, except that integers stay as they are, for a step in which PyTorch lets them wrap around.
  [[nodiscard]] Proxy wrapping(Key key) const { return is_integral(tensor(key).dtype()) ? tensor(key) : input(key); }
  /// As `input`, or `None` if the argument is absent.
  [[nodiscard, EXPORTSERDE_NOINLINE]] Proxy optional(Key key) const { return has(key) ? input(key) : Proxy(); }
  [[nodiscard]] Proxies tensors(Key key) const {
    if (!(*this)[key].numbers.empty()) mismatch(key, "tensors");
    return (*this)[key].tensors;
  }

  [[nodiscard, EXPORTSERDE_NOINLINE]] const TensorType& type(Key key) const { return tensor(key)->type; }
  [[nodiscard]] CheckedList<const TensorType*> all_types() const {
    CheckedList<const TensorType*> all;
    for (const ProxyArgument& argument : arguments_) {
      for (const Proxy each : argument.tensors) {
        if (each && each->kind == ValueKind::tensor) all.push_back(&each->type);
      }
    }
    return all;
  }
  [[nodiscard]] std::int64_t first_rank() const { return all_types().empty() ? 0 : all_types()[0]->rank(); }

  // ---- Dtypes

  /// That of the result, by the traits of the formula.
  [[nodiscard]] ScalarType result_dtype() const {
    if (literal("dtype", as_scalar_type) != nullptr) return given_dtype("dtype");
    const CheckedList<const TensorType*> all = all_types();
    const ScalarType own = (traits_ & traits::promotes) != 0 ? common_dtype() : all.empty() ? float32 : all[0]->dtype;
    if (!is_integral(own) || (traits_ & (traits::to_real | traits::to_int64)) == 0) return own;
    return (traits_ & traits::to_real) != 0 ? float32 : int64;
  }
  /// The one that the call computes in.
  [[nodiscard, EXPORTSERDE_NOINLINE]] ScalarType dtype() const {
    const ScalarType result = result_dtype();
    return (traits_ & traits::widens) != 0 && is_half(result) ? float32 : result;
  }

  // ---- Calling

  /// Adds a call of this operator, which is in the core. The arguments must be in normal form.
  Proxy emit(const Tracer::Arguments& normal) const { return recorder_->emit(signature_->op, normal)[0]; }

  /// Calls this operator with one argument replaced.
  [[nodiscard]] Proxies again_with(Key key, const ProxyArgument& value) const {
    TracedArguments changed = arguments_;
    changed[place(key).value()] = value;
    return recorder_->call_with_results(signature_->op, changed);
  }

 private:
  [[nodiscard]] std::optional<std::size_t> place(Key key) const {
    if (!key.name().empty()) return signature_->position(key.name());
    return key.position() < arguments_.size() ? std::optional(key.position()) : std::nullopt;
  }

  [[noreturn]] void mismatch(Key key, std::string_view expected) const {
    const std::string_view name = place(key) ? std::string_view(signature_->arguments[*place(key)].name) : key.name();
    fail(ErrorCode::malformed, {"the argument ", quote(name), " must be ", expected});
  }

  /// Of the arguments that hold data, and not indices or settings.
  [[nodiscard]] ScalarType common_dtype() const {
    Promotion promotion;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const OpParameter& declared = signature_->arguments[i];
      if (is_among(declared.name, {"index", "indices", "mask", "condition", "sorter"})) continue;
      for (const Proxy each : arguments_[i].tensors) {
        if (each) promotion.add_tensor(each.dtype(), each.shape().size());
      }
      const bool is_operand =
          declared.type.starts_with("Tensor") ||
          (declared.type.starts_with("Scalar") &&
           is_among(declared.name, {"self", "other", "exponent", "min", "max", "element", "test_element", "x", "n"}));
      if (!is_operand) continue;
      for (const Expr& each : arguments_[i].numbers) promotion.add_number(number_dtype(each));
      if (arguments_[i].literal && arguments_[i].literal->is(as_complex))
        promotion.add_number(ScalarType::COMPLEXFLOAT);
    }
    return promotion.result() != ScalarType::UNKNOWN ? promotion.result() : float32;
  }

  Recorder<Deferred>* recorder_;
  const OpSignature* signature_;
  TracedArguments arguments_;
  Traits traits_;
  const Call* source_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
