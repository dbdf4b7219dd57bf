// Thrift's compact protocol and IDL for any annotated type.
#pragma once

#include "exportserde/reflect.hpp"
#include "exportserde/thrift/idl.hpp"
#include "exportserde/thrift/position.hpp"
#include "exportserde/thrift/read.hpp"
#include "exportserde/thrift/scanner.hpp"
#include "exportserde/thrift/wire.hpp"
#include "exportserde/thrift/write.hpp"
