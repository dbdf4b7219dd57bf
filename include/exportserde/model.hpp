// Models and archives in memory.
#pragma once

#include "exportserde/model/archive.hpp"
#include "exportserde/model/delegate.hpp"
#include "exportserde/model/format.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/model/shared_limits.hpp"
#include "exportserde/pickle.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/model/example_leaves.hpp"
#include "exportserde/model/expansion.hpp"
#endif
