// Lowerings of arithmetic on complex tensors.
#pragma once

#include "exportserde/onnx/ops/products.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// An argument that is complex or real.
Complex complex_input(auto& c, Key key = 0) {
  const Operand& given = c.operand(key);
  if (const ComplexValue* z = given.argument->get_if(as_complex)) {
    return {scalar(c, Expr::real(z->real), c.dtype()), scalar(c, Expr::real(z->imag), c.dtype())};
  }
  if (given.is_tensor() && is_complex(given.value().dtype)) return unpack(c.input(key));
  return {c.input(key), full(c, c.input(key).shape(), 0, c.dtype())};
}

template <class Multiply>
Val complex_product(const Complex& a, const Complex& b, Multiply times) {
  return pack({times(a.real, b.real) - times(a.imag, b.imag), times(a.real, b.imag) + times(a.imag, b.real)});
}

template <class = void>
Val from_polar(Val length, Val angle) {
  return pack({length * apply("Cos", {angle}), length * apply("Sin", {angle})});
}

template <class C>
void add_complex_math(Table<C>& table) {
  table.add_aliases("absolute=abs multiply=mul divide=div true_divide=div");
  table.add("view_as_complex view_as_real", [](C& c) { return c.input(); });
  table.add("complex", [](C& c) { return pack({c.input(0), c.input(1)}); });
  table.add("polar", [](C& c) { return from_polar(c.input(0), c.input(1)); });
  table.add("imag", [](C& c) { return complex_input(c).imag; });
  table.add("ones ones_like new_ones", [](C& c) {
    const auto ones = full(c, c.shape(), 1, c.dtype());
    return is_complex(c.call().out().dtype) ? pack({ones, scalar(c, 0, c.dtype())}) : ones;
  });
  table.add("conj _conj conj_physical _conj_physical",
            [](C& c) { return pack({complex_input(c).real, -complex_input(c).imag}); });
  table.add("abs", [](C& c) { return hypotenuse(complex_input(c).real, complex_input(c).imag); });
  table.add("angle", [](C& c) { return arctangent(complex_input(c).imag, complex_input(c).real); });
  table.add("exp", [](C& c) { return from_polar(apply("Exp", {complex_input(c).real}), complex_input(c).imag); });
  table.add("mul.Tensor mul.Scalar", [](C& c) {
    return complex_product(complex_input(c, 0), complex_input(c, 1), [](Val a, Val b) { return a * b; });
  });
  table.add("div.Tensor div.Scalar", [](C& c) {
    const Complex z = complex_input(c, 1);
    const Val length = hypotenuse(z.real, z.imag);  // Its square may overflow.
    return complex_product(complex_input(c, 0), {z.real / length / length, -z.imag / length / length},
                           [](Val a, Val b) { return a * b; });
  });
  table.add("matmul mm bmm",
            [](C& c) { return complex_product(complex_input(c, 0), complex_input(c, 1), any_matmul<>); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
