// JSON for any annotated type.
#pragma once

#include "exportserde/json/escapes.hpp"
#include "exportserde/json/keys.hpp"
#include "exportserde/json/path.hpp"
#include "exportserde/json/read.hpp"
#include "exportserde/json/scanner.hpp"
#include "exportserde/json/string_scan.hpp"
#include "exportserde/json/text_buffer.hpp"
#include "exportserde/json/value.hpp"
#include "exportserde/json/write.hpp"
#include "exportserde/reflect.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/json/member_text.hpp"
#endif
