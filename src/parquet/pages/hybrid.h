// Parquet's hybrid of run lengths and bit packing, for levels and dictionary indices.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace skippr::pages {

/// No value has more than `width` bits.
void append_hybrid(std::string& out, std::span<const std::uint8_t> values, int width);
void append_hybrid(std::string& out, std::span<const std::uint16_t> values, int width);

/// Packs each value into `width` bits, lowest first, and pads the last group of eight with zeros.
void append_packed(std::string& out, std::span<const std::uint8_t> values, int width);

}  // namespace skippr::pages
