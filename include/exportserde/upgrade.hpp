// Between the current schema and those of other releases.
#pragma once

#include "exportserde/graph.hpp"
#include "exportserde/upgrade/operator_upgrader.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/upgrade/chain.hpp"
#include "exportserde/upgrade/down/downgrade.hpp"
#include "exportserde/upgrade/down/edge_dialect.hpp"
#include "exportserde/upgrade/down/forms_of_2_16.hpp"
#include "exportserde/upgrade/edge_program.hpp"
#include "exportserde/upgrade/records/opsets.hpp"
#endif
