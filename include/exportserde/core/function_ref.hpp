// A reference to a callable, so that the code which takes one is compiled once and not for each lambda.
#pragma once

#include <type_traits>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class Signature>
class FunctionRef;

/// It does not own the callable, so it lives only as a parameter.
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <class Function>
    requires(!std::is_same_v<Function, FunctionRef>)
  FunctionRef(const Function& function)  // NOLINT(*-explicit-*): lambdas are passed bare
      : function_(static_cast<const void*>(&function)), call_(call<Function>) {}

  Result operator()(Parameters... arguments) const { return call_(function_, static_cast<Parameters>(arguments)...); }

 private:
  template <class Function>
  static Result call(const void* function, Parameters... arguments) {
    return (*static_cast<const Function*>(function))(static_cast<Parameters>(arguments)...);
  }

  const void* function_;
  Result (*call_)(const void*, Parameters...);
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
