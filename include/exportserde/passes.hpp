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
#include "exportserde/passes/effects.hpp"
#include "exportserde/passes/functional.hpp"
#include "exportserde/passes/functional_memory.hpp"
#include "exportserde/passes/functional_ops.hpp"
#include "exportserde/passes/functional_views.hpp"
#include "exportserde/passes/functional_writes.hpp"
#include "exportserde/passes/grad_mode.hpp"
#include "exportserde/passes/graph_writer.hpp"
#include "exportserde/passes/no_ops.hpp"
#include "exportserde/passes/plain_containers.hpp"
#include "exportserde/passes/sanitize.hpp"
#endif
