// Annotated records, tagged unions, equality and schema evolution.
#pragma once

#include "exportserde/core.hpp"
#include "exportserde/reflect/cells.hpp"
#include "exportserde/reflect/equal.hpp"
#include "exportserde/reflect/evolution.hpp"
#include "exportserde/reflect/filling.hpp"
#include "exportserde/reflect/ids.hpp"
#include "exportserde/reflect/kinds.hpp"
#include "exportserde/reflect/names.hpp"
#include "exportserde/reflect/options.hpp"
#include "exportserde/reflect/record.hpp"
#include "exportserde/reflect/union.hpp"
#include "exportserde/reflect/visit.hpp"
