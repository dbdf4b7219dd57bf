// Checking an archive.
#pragma once

#include "exportserde/verify/checksums.hpp"
#include "exportserde/verify/payloads.hpp"
#include "exportserde/verify/report.hpp"
#include "exportserde/verify/values.hpp"
#include "exportserde/verify/verify.hpp"
