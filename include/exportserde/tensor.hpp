// Tensors as views of shared storages.
#pragma once

#include "exportserde/schema.hpp"
#include "exportserde/tensor/api.hpp"
#include "exportserde/tensor/device.hpp"
#include "exportserde/tensor/dtype.hpp"
#include "exportserde/tensor/half.hpp"
#include "exportserde/tensor/tensor.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/tensor/cast.hpp"
#include "exportserde/tensor/checkpoint.hpp"
#include "exportserde/tensor/dtype_kinds.hpp"
#include "exportserde/tensor/elements.hpp"
#include "exportserde/tensor/expansion.hpp"
#include "exportserde/tensor/meta.hpp"
#include "exportserde/tensor/restride.hpp"
#include "exportserde/tensor/safetensors.hpp"
#include "exportserde/tensor/sha256.hpp"
#endif
