// The editor. `graph.hpp` brings this part.
#pragma once

#include "exportserde/decompose.hpp"
#include "exportserde/edit/editor.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/edit/checks.hpp"
#include "exportserde/edit/editing.hpp"
#include "exportserde/edit/interface.hpp"
#include "exportserde/edit/types.hpp"
#endif
