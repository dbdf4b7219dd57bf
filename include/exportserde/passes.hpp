// Transformations of a model. Each is a plain function that returns whether it changed anything.
#pragma once

#include "exportserde/graph.hpp"
#include "exportserde/passes/api.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/passes/apply_checkpoint.hpp"
#include "exportserde/passes/canonical.hpp"
#include "exportserde/passes/checkpoint_keys.hpp"
#include "exportserde/passes/dead_code.hpp"
#include "exportserde/passes/devices.hpp"
#include "exportserde/passes/functional/dtypes.hpp"
#include "exportserde/passes/functional/functionalizer.hpp"
#include "exportserde/passes/functional/graph_writer.hpp"
#include "exportserde/passes/functional/memory.hpp"
#include "exportserde/passes/functional/views.hpp"
#include "exportserde/passes/functional/writes.hpp"
#include "exportserde/passes/grad_mode.hpp"
#include "exportserde/passes/lower/lower.hpp"
#include "exportserde/passes/lower/lowerer.hpp"
#include "exportserde/passes/lower/vmap.hpp"
#include "exportserde/passes/no_ops.hpp"
#include "exportserde/passes/plain_containers.hpp"
#include "exportserde/passes/sanitize.hpp"
#endif
