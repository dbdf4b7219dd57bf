// Between the current schema and those of other releases.
#pragma once

#include "exportserde/upgrade/expressible.hpp"
#include "exportserde/upgrade/releases.hpp"
