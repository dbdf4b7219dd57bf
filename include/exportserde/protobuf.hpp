// Protocol Buffers for any annotated type.
#pragma once

#include "exportserde/protobuf/read.hpp"
#include "exportserde/protobuf/scanner.hpp"
#include "exportserde/protobuf/wire.hpp"
#include "exportserde/protobuf/write.hpp"
#include "exportserde/reflect.hpp"
