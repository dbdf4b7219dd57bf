// Models and archives in memory.
#pragma once

#include "exportserde/model/archive.hpp"
#include "exportserde/model/delegate.hpp"
#include "exportserde/model/expansion.hpp"
#include "exportserde/model/format.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/model/shared_limits.hpp"
