// Looking into graphs.
#pragma once

#include "exportserde/graph/traverse.hpp"
