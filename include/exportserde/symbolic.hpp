// Symbolic sizes and guards as expression trees: parsing, printing, evaluation, bounds and proofs.
#pragma once

#include "exportserde/schema.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/symbolic/expr.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/symbolic/bounds.hpp"
#include "exportserde/symbolic/decide.hpp"
#include "exportserde/symbolic/evaluate.hpp"
#include "exportserde/symbolic/functions.hpp"
#include "exportserde/symbolic/guard_names.hpp"
#include "exportserde/symbolic/normal_form.hpp"
#include "exportserde/symbolic/parse.hpp"
#include "exportserde/symbolic/print.hpp"
#include "exportserde/symbolic/strides.hpp"
#endif
