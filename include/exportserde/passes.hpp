// Transformations of a model. Each is a plain function that returns whether it changed anything.
#pragma once

#include "exportserde/passes/plain_containers.hpp"
