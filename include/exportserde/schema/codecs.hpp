// The codecs of the schema's own types, which are compiled once under separate compilation.
#pragma once

#include <string>
#include <string_view>

#include "exportserde/json/read.hpp"
#include "exportserde/json/write.hpp"
#include "exportserde/schema/program.hpp"
#include "exportserde/thrift/read.hpp"
#include "exportserde/thrift/write.hpp"

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
namespace exportserde::inline EXPORTSERDE_ABI {

extern template ExportedProgram from_json(std::string_view, const ReadOptions&);
extern template std::string to_json(const ExportedProgram&, const WriteOptions&);
extern template Graph from_json(std::string_view, const ReadOptions&);
extern template std::string to_json(const Graph&, const WriteOptions&);
extern template Node from_json(std::string_view, const ReadOptions&);
extern template std::string to_json(const Node&, const WriteOptions&);
extern template Json from_json(std::string_view, const ReadOptions&);
extern template std::string to_json(const Json&, const WriteOptions&);

// These are constexpr, so a compiler would instantiate them in spite of `extern`.
template <>
ExportedProgram from_binary(ByteView bytes, const ReadOptions& options);
template <>
Bytes to_binary(const ExportedProgram& value, const WriteOptions& options);

}  // namespace exportserde::inline EXPORTSERDE_ABI
#endif
