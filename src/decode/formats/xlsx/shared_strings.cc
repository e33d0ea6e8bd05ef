#include "decode/formats/xlsx/shared_strings.h"

#include <array>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <simdutf.h>

#include "base/error.h"
#include "decode/formats/xlsx/package.h"

namespace skippr::xlsx {
namespace {

constexpr std::size_t kEscapeBytes = 7;

/// The UTF-16 unit of the escape that `text` starts with.
std::optional<char16_t> read_escape(std::string_view text) {
  if (text.size() < kEscapeBytes || !text.starts_with("_x") || text[kEscapeBytes - 1] != '_') {
    return std::nullopt;
  }
  std::uint16_t unit = 0;
  const char* last = &text[kEscapeBytes - 1];
  if (std::from_chars(&text[2], last, unit, 16).ptr != last) return std::nullopt;
  return unit;
}

/// Appends the character whose escapes `text` starts with, and returns their length, or else 0.
std::size_t append_escaped(std::string& out, std::string_view text) {
  const std::optional<char16_t> first = read_escape(text);
  if (!first) return 0;
  const std::array units = {*first, read_escape(text.substr(kEscapeBytes)).value_or(0)};
  const std::size_t count = simdutf::validate_utf16(units.data(), 1) ? 1 : 2;
  if (!simdutf::validate_utf16(units.data(), count)) return 0;
  std::array<char, 8> bytes{};
  out.append(bytes.data(), simdutf::convert_valid_utf16_to_utf8(units.data(), count, bytes.data()));
  return count * kEscapeBytes;
}

}  // namespace

void unescape(std::string& text) {
  if (!text.contains("_x")) return;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = append_escaped(plain, rest);
    if (length == 0) plain += rest.front();
    rest.remove_prefix(length == 0 ? 1 : length);
  }
  text = std::move(plain);
}

SharedStrings::SharedStrings(std::unique_ptr<ByteStream> part, std::size_t max_string_bytes)
    : XmlParser(std::move(part), {.repeated_element = "si"}),
      max_string_bytes_(max_string_bytes),
      extents_(/*memory_bytes=*/2 << 20),
      bytes_(/*memory_bytes=*/4 << 20) {}

std::string_view SharedStrings::at(std::uint32_t index) {
  Extent extent;
  const std::size_t offset = index * sizeof extent;
  while (offset >= extents_.size()) {
    if (!advance()) throw_damaged("a cell refers to a shared string that it lacks");
  }
  std::memcpy(&extent, extents_.read(offset, sizeof extent).data(), sizeof extent);
  return bytes_.read(extent.offset, extent.size);
}

void SharedStrings::start(const XmlName& name, const XmlAttributes& /*attributes*/) {
  if (depth() == 2) {
    is_in_string_ = name.local == "si";
    runs_ = {};
    string_.clear();
  } else {
    runs_.start(name.local);
  }
}

void SharedStrings::end() {
  runs_.end();
  if (depth() != 2 || !is_in_string_) return;
  unescape(string_);
  const Extent extent{bytes_.size(), string_.size()};
  extents_.append({reinterpret_cast<const char*>(&extent), sizeof extent});
  bytes_.append(string_);
}

void SharedStrings::text(std::string_view piece) {
  if (!runs_.is_in_value()) return;
  string_ += piece;
  if (string_.size() > max_string_bytes_) {
    throw Error(ErrorKind::kSource, "a cell's text is larger than the limit max_record_bytes",
                "Raise the pipeline's max_record_bytes.");
  }
}

}  // namespace skippr::xlsx
