// The opcodes of Python's binary pickle protocols, 2 to 5, that build data.
#pragma once

#include <cstdint>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle {

enum class Op : std::uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  bytes4 = 'B',
  bytes1 = 'C',
  real = 'G',
  int4 = 'J',
  int1 = 'K',
  int2 = 'M',
  none = 'N',
  persistent_id = 'Q',
  reduce = 'R',
  text4 = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  get1 = 'h',
  get4 = 'j',
  put1 = 'q',
  put4 = 'r',
  set_item = 's',
  tuple = 't',
  set_items = 'u',
  empty_dict = '}',
  protocol = 0x80,
  new_object = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  new_true = 0x88,
  new_false = 0x89,
  long1 = 0x8A,
  long4 = 0x8B,
  text1 = 0x8C,
  text8 = 0x8D,
  bytes8 = 0x8E,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle
