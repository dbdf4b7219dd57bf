// The payloads of `torch.save`, as data.
#pragma once

#include "exportserde/pickle/api.hpp"
#include "exportserde/pickle/value.hpp"
#include "exportserde/tensor.hpp"
#include "exportserde/zip.hpp"

#ifndef EXPORTSERDE_SEPARATE_COMPILATION
#include "exportserde/pickle/legacy_storage.hpp"
#include "exportserde/pickle/machine.hpp"
#include "exportserde/pickle/opcodes.hpp"
#include "exportserde/pickle/read.hpp"
#include "exportserde/pickle/rebuild.hpp"
#include "exportserde/pickle/storages.hpp"
#include "exportserde/pickle/subclasses.hpp"
#include "exportserde/pickle/write.hpp"
#endif
