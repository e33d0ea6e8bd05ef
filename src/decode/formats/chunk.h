#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <arrow/type_fwd.h>

#include "decode/failure.h"
#include "decode/formats/csv/shape.h"
#include "decode/values/node.h"

namespace skippr {

/// Readable bytes that must follow a chunk's text, for parsers that load whole vectors.
inline constexpr std::size_t kTextPadding = 64;

/// How a JSON text tells the types of its values.
enum class JsonTypes : std::uint8_t {
  kPlain,
  kMongodb,   ///< Extended JSON, as in `{"$numberLong": "5"}`
  kDynamodb,  ///< Attribute values, as in `{"N": "5"}`
  kCells,     ///< It does not: each string is read like a CSV cell. XML is rendered so.
};

struct JsonShape {
  /// The file's top-level arrays hold its records.
  bool arrays = false;
  /// The text begins inside one.
  bool in_array = false;
  JsonTypes types = JsonTypes::kPlain;
  /// Set if each record is an array of values: the keys of those.
  std::shared_ptr<const std::vector<std::string>> header;
};

/// A row above or below the data of a file, such as a title.
struct OuterRow {
  /// As for RecordSink::leave_out().
  std::string_view what;
  std::string text;
};

/// A `key=value` folder on the path of a file.
struct PathField {
  std::string key;
  /// Nothing stands for null.
  std::optional<std::string> value;

  bool operator==(const PathField&) const = default;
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
  /// Each of its records gets these too. May be null.
  std::shared_ptr<const std::vector<PathField>> path_fields;
  /// Left out before or after `text`, of which they are no part.
  std::vector<OuterRow> outer_rows;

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

  /// A row that is no record, such as a total. `what` names it for the user, as in "a comment".
  /// `raw` need not be a part of the chunk's text.
  virtual void leave_out(std::string_view /*what*/, std::string_view /*raw*/) {}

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
