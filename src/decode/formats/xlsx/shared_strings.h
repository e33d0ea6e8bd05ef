#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/spill_buffer.h"
#include "io/xml_parser.h"

namespace skippr::xlsx {

/// Replaces each `_xHHHH_`, which is how a workbook spells what XML cannot hold.
void unescape(std::string& text);

/// Follows the elements inside a shared or inline string, to tell which of their text is its value:
/// that of every run, but not the phonetic guide.
class RichText {
 public:
  void start(std::string_view element) {
    if (element == "r" || element == "rPh") is_phonetic_ = element == "rPh";
    is_in_value_ = element == "t" && !is_phonetic_;
    if (element == "t") is_phonetic_ = false;
  }
  void end() { is_in_value_ = false; }

  bool is_in_value() const { return is_in_value_; }

 private:
  bool is_phonetic_ = false;
  bool is_in_value_ = false;
};

/// A workbook's table of strings, parsed only as far as it is asked for. Writers list strings in
/// the order of their first use, so a look at the head of a sheet costs little.
class SharedStrings final : public XmlParser {
 public:
  SharedStrings(std::unique_ptr<ByteStream> part, std::size_t max_string_bytes);

  /// It lasts until the next call.
  std::string_view at(std::uint32_t index);

 private:
  /// Where a string is in `bytes_`.
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  void start(const XmlName& name, const XmlAttributes& attributes) override;
  void end() override;
  void text(std::string_view piece) override;

  std::size_t max_string_bytes_;
  SpillBuffer extents_;
  SpillBuffer bytes_;
  bool is_in_string_ = false;
  RichText runs_;
  std::string string_;
};

}  // namespace skippr::xlsx
