// Avro's scalars and logical types as values of ours.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <arrow/type_fwd.h>

#include "avro/binary.h"
#include "decode/values/numbers.h"
#include "schema/type.h"

namespace skippr {

/// The members of the struct that a duration becomes.
inline constexpr std::array<std::string_view, 3> kDurationParts = {"months", "days",
                                                                   "milliseconds"};

/// Ours for any type but a union. A recursive record, or one with no fields, is JSON.
Type type_from_avro(const avro::Type& type);

arrow::TimeUnit::type unit_from_avro(const avro::Type& type);

/// In microseconds.
std::int64_t read_time_of_day(avro::Reader& reader, const avro::Type& type);

/// In the order of kDurationParts.
std::array<std::uint32_t, 3> read_duration(avro::Reader& reader);

/// For a decimal of up to 38 digits.
Int128 read_unscaled(avro::Reader& reader, const avro::Type& type);

/// A string, a symbol, bytes, or the text of a UUID or a decimal. It may point into `scratch`.
std::string_view read_text(avro::Reader& reader, const avro::Type& type, std::string& scratch);

}  // namespace skippr
