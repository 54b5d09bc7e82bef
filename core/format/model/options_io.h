#pragma once

// Builtin options between the file and Options, by reflection.

#include <string_view>

#include "core/format/model/flat/builder.h"
#include "core/format/model/flat/table.h"
#include "core/format/model/op_code.h"
#include "core/format/model/options.h"

namespace bitpress {

/// From whichever of an Operator table's two unions is set.
Options read_options(const flat::Table& op);

void write_options(const Options& options, flat::Builder& builder, flat::Fields& op);

/// The table that converters give the op, such as "Pool2DOptions"; empty when it has none.
std::string_view options_table_of(OpCode code);

/// Null unless `name` is a member of one of the two unions.
const flat::TableType* find_options_table(std::string_view name);

/// Whether Options holds the field as a string.
bool is_held_as_text(const flat::FieldType& field);

}  // namespace bitpress
