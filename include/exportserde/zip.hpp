// ZIP archives.
#pragma once

#include "exportserde/core.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/zip/crc32.hpp"
#include "exportserde/zip/directory.hpp"
#include "exportserde/zip/format.hpp"
#include "exportserde/zip/inflate.hpp"
#include "exportserde/zip/read.hpp"
#include "exportserde/zip/write.hpp"
#endif
