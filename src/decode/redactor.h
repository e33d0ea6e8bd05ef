#pragma once

#include <string_view>

#include "decode/field_dropper.h"
#include "decode/formats/chunk.h"
#include "decode/router.h"

namespace skippr {

/// Writes the text of deadletters without the fields of `drop_fields`. Where it cannot find those,
/// it withholds the text. A deadletter that lost anything else cannot be replayed.
class Redactor {
 public:
  explicit Redactor(const TransformRules& rules);

  /// `csv` is the layout of the row that `record` came from, or null for JSON.
  void write_record(Deadletter& deadletter, const Node& record, const CsvShape* csv);

  /// For a value that has records at some unknown place in it.
  void write_envelope(Deadletter& deadletter, const Node& envelope, const CsvShape* csv);

  /// For text that may be JSON, and is an envelope if `is_envelope`.
  void write_text(Deadletter& deadletter, std::string_view text, bool is_envelope);

  static void withhold(Deadletter& deadletter);

 private:
  void write(Deadletter& deadletter, const Node& value, const CsvShape* csv,
             FieldDropper& dropper) const;

  FieldDropper of_records_;
  FieldDropper of_envelopes_;
  /// A dropped object holds a field that chooses the record's table.
  bool loses_table_;
};

/// Applies `drop_fields` to a record that a source has rejected, and to the reason that it gave.
void redact_rejected(Deadletter& deadletter, const TransformRules& rules);

}  // namespace skippr
