// Looking into graphs.
#pragma once

#include "exportserde/graph/call.hpp"
#include "exportserde/graph/call_parts.hpp"
#include "exportserde/graph/describe.hpp"
#include "exportserde/graph/dot.hpp"
#include "exportserde/graph/editor.hpp"
#include "exportserde/graph/op_signature.hpp"
#include "exportserde/graph/op_signatures.hpp"
#include "exportserde/graph/op_table.hpp"
#include "exportserde/graph/provenance.hpp"
#include "exportserde/graph/resolve.hpp"
#include "exportserde/graph/resolved_graph.hpp"
#include "exportserde/graph/rewrite.hpp"
#include "exportserde/graph/sizes.hpp"
#include "exportserde/graph/text.hpp"
#include "exportserde/graph/traverse.hpp"
#include "exportserde/graph/weights.hpp"
