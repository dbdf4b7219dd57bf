// PyTorch's export schema 8.20, and tree specs.
#pragma once

#include "exportserde/json.hpp"
#include "exportserde/schema/codecs.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/schema/graph.hpp"
#include "exportserde/schema/nested.hpp"
#include "exportserde/schema/packaging.hpp"
#include "exportserde/schema/program.hpp"
#include "exportserde/schema/signature.hpp"
#include "exportserde/schema/tags.hpp"
#include "exportserde/schema/tensor_meta.hpp"
#include "exportserde/schema/tree_api.hpp"
#include "exportserde/schema/tree_spec.hpp"
#include "exportserde/thrift.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/schema/namedtuples.hpp"
#include "exportserde/schema/planned_memory.hpp"
#include "exportserde/schema/tree_builders.hpp"
#include "exportserde/schema/tree_keys.hpp"
#include "exportserde/schema/tree_text.hpp"
#endif
