// Running a graph of core operators. It has no public names: `evaluate` and `fold_constants` are built on it.
#pragma once

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/interpret/interpreter.hpp"
#include "exportserde/interpret/kernel_call.hpp"
#include "exportserde/interpret/kernels.hpp"
#include "exportserde/interpret/numbers.hpp"
#endif
