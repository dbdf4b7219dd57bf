// Errors, limits, containers, bytes and files.
#pragma once

#include "exportserde/core/base64.hpp"
#include "exportserde/core/blob.hpp"
#include "exportserde/core/box.hpp"
#include "exportserde/core/bytes.hpp"
#include "exportserde/core/checked.hpp"
#include "exportserde/core/dict.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/core/file.hpp"
#include "exportserde/core/hash.hpp"
#include "exportserde/core/limits.hpp"
#include "exportserde/core/real_text.hpp"
#include "exportserde/core/rope.hpp"
#include "exportserde/core/text.hpp"
#include "exportserde/core/utf8.hpp"
#include "exportserde/core/version.hpp"
