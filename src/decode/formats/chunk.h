#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <arrow/type_fwd.h>

#include "decode/failure.h"
#include "decode/values/node.h"

namespace skippr {

/// Readable bytes that must follow a chunk's text, for parsers that load whole vectors.
inline constexpr std::size_t kTextPadding = 64;

struct JsonShape {
  /// The file's top-level arrays hold its records.
  bool arrays = false;
  /// The text begins inside one.
  bool in_array = false;
};

struct CsvShape {
  struct Column {
    std::string key;
    /// A column with no name in the header exists only once it has a value.
    bool named = true;
  };

  char delimiter = ',';
  std::vector<Column> columns;
  /// Cells that are null in every column.
  std::vector<std::string> null_values;
  /// No encoding was declared, so a row that is not UTF-8 is no bad record, but fails the file.
  bool must_be_utf8 = false;
};

using Rows = std::shared_ptr<arrow::RecordBatch>;

/// Whole records from one input, which can be decoded without looking at their neighbours.
struct Chunk {
  /// The layout of `text`, or the rows themselves if the source has types.
  std::variant<JsonShape, std::shared_ptr<const CsvShape>, Rows> content;
  /// UTF-8, unless the input is at fault. `storage` keeps it and its padding alive.
  std::string_view text;
  std::shared_ptr<const void> storage;
  /// Where the text begins in its input.
  std::int64_t offset = 0;
  /// The number of its first line, or of its first row.
  std::int64_t first_line = 1;
  /// The number of each typed row or JSON record, if they do not count up from `first_line`.
  std::vector<std::int64_t> row_numbers;
  char line_end = '\n';
  /// Its records have already been taken from under `record_field_path`.
  bool unwrapped = false;

  /// Makes the chunk hold its own copy of `bytes`.
  void set_text(std::string bytes);
};

/// Receives the records of a chunk in order. `raw` is a record's part of the chunk's text. For a
/// typed row it is empty, or the row as JSON if it is rejected. Nodes last until the call returns.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void accept(const Node& record, std::string_view raw) = 0;
  virtual void reject(Failure failure, std::string_view raw) = 0;

  /// Typed rows are preceded by a made-up record that has a value for each of their columns.
  virtual void declare(const Node& specimen) = 0;
};

/// What becomes of a record that is larger than max_record_bytes.
enum class Oversized : std::uint8_t { kThrow, kPassOn };

/// Throws kSource for a fault of the whole input, such as an undeclared encoding.
void parse_chunk(const Chunk& chunk, const Limits& limits, RecordSink& sink,
                 Oversized oversized = Oversized::kThrow);

std::int64_t count_lines(std::string_view text, char line_end);

}  // namespace skippr
