#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "decode/columns/growing_bytes.h"
#include "decode/direct/direct_sink.h"

namespace skippr {

struct Column;
class JsonFramer;

/// Parses JSON objects straight into columns. The schema leads: it foretells each key, and says how
/// to read its value.
class DirectJsonWriter {
 public:
  /// `text` is the framer's, and kTextPadding follows it.
  DirectJsonWriter(std::string_view text, const Limits& limits);

  /// Writes some of the records at `framer`, and moves it past them.
  DirectRuns::Run write(JsonFramer& framer, RowWriter& writer);

 private:
  // These return where the text that they took ends, or null if the record is not direct.
  [[SKIPPR_AVX2]] const char* write_object(Column& column, const char* at, int depth);
  [[SKIPPR_AVX2]] const char* write_list(Column& column, const char* at, int depth);
  const char* write_value(Column& column, const char* at, int depth);
  const char* write_string(Column& column, const char* at);
  const char* write_time(Column& column, const char* at);
  [[SKIPPR_AVX2]] const char* write_by_rules(Column& column, const char* at);
  const char* read_string(const char* at, std::string_view& content);
  const char* copy_string(const char* at, GrowingBytes& out) const;
  const char* skip_space(const char* at) const;

  [[SKIPPR_AVX2]] std::uint32_t find_member(Column& column, const char*& at,
                                            std::uint32_t& previous);
  bool take_comma(const char*& at) const;
  bool is_utf8(std::string_view record);

  std::string_view text_;
  int max_nesting_;
  std::size_t longest_record_;
  RowWriter* writer_ = nullptr;
  /// In the current record.
  std::int64_t cut_times_ = 0;
  /// The text is UTF-8 from the last record that was checked up to here.
  const char* checked_;
  GrowingBytes unescaped_;
};

}  // namespace skippr
