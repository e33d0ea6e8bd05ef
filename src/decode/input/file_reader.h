#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <arrow/io/type_fwd.h>

#include "decode/formats/chunk.h"
#include "decode/formats/csv/options.h"
#include "schema/schema.h"

namespace skippr {

struct ReadOptions {
  /// A FileFormat's name, or empty to detect it.
  std::string format;
  /// An iconv name for text with no byte-order mark. If it is empty, CSV must be valid UTF-8.
  std::string encoding;
  CsvOptions csv;
  /// How numbers and dates are written, as far as the user has said.
  Spelling spelling;
  /// The one sheet to read of each workbook, or empty for all.
  std::string sheet;
  /// The element that is a record in XML, or empty to detect it.
  std::string record_tag;
  JsonTypes json_types = JsonTypes::kPlain;
};

/// How much of a file has been consumed. For text it counts bytes after decompression and
/// transcoding, so a file that gains a gzip member has grown like any other.
struct ReadPosition {
  std::int64_t bytes = 0;
  /// Of those bytes.
  std::uint64_t checksum = 0;
  /// The checksum of the first kHeadBytes, or 0 if there are fewer. It finds a file that has moved.
  std::uint64_t head = 0;
  /// Whatever else the reader needs to resume there. The engine stores it and never looks inside.
  std::string state;

  static constexpr std::int64_t kHeadBytes = 4096;
};

/// How a file stands to what an earlier reader consumed.
enum class Resumption : std::uint8_t {
  kResumed,
  kRewritten,  ///< It no longer starts that way.
  kCut,        ///< It does, but a row has gone on since, or new rows show that it was misread.
};

/// Consecutive chunks of a text file: where the first begins, and where the last ends.
struct TextRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t first_line = 1;
  bool in_array = false;
};

/// Cuts one file into chunks. Faults in the content throw kSource.
class FileReader {
 public:
  virtual ~FileReader() = default;

  /// Skips what an earlier reader consumed; call it before next(). Unless it has resumed, this
  /// reader is spent.
  virtual Resumption resume(const ReadPosition& position, const std::stop_token& stop) = 0;

  /// The checksum of the first `bytes`, as in ReadPosition, or nothing if the file is shorter. Only
  /// calls with a higher count may follow.
  virtual std::optional<std::uint64_t> checksum_through(std::int64_t bytes,
                                                        const std::stop_token& stop) = 0;

  /// Has checksum_through() start again, over the bytes that a reader with no `encoding` would
  /// count. False if those are the ones that it has been counting. Nothing else may follow.
  virtual bool rewind_without_encoding() { return false; }

  /// If the file ends in what may be a part of a record, and `is_being_written` then says so, that
  /// is left for a later reader. Call it before next().
  virtual void wait_for_record_end(const std::function<bool()>& /*is_being_written*/) {}

  /// Whether it has left one out.
  virtual bool is_waiting() const { return false; }

  /// Whether another reader could give any range of the chunks so far, without reading up to it.
  virtual bool is_divisible() const { return false; }

  /// Has next() give just such a range, in place of resume(). position() then means nothing. False
  /// if the file is not divisible.
  virtual bool confine(const TextRange& /*range*/) { return false; }

  /// False if `bytes` or more of text are left, so that next() might have to read a far longer
  /// record. It reads no further to tell.
  virtual bool ends_within(std::size_t /*bytes*/) { return true; }

  /// The next records, about `bytes` of them, or nothing at the end. A file with a header alone
  /// gives one chunk with no text.
  virtual std::optional<Chunk> next(std::size_t bytes) = 0;

  /// The position after the chunks so far. If is_atomic(), it means something only at the end.
  virtual ReadPosition position() const = 0;

  /// Whether the chunks count only once the last has been read, since damage may show that late.
  virtual bool is_atomic() const = 0;

  /// How far into the stored file the reader is, for a progress bar.
  virtual std::int64_t file_bytes_read() const = 0;

  /// What the reader has guessed or noticed since the last call.
  virtual std::vector<std::string> take_warnings() { return {}; }
};

/// What a format opens. Only `options` outlives the reader.
struct InputFile {
  std::shared_ptr<arrow::io::RandomAccessFile> file;
  const std::string& name;
  const ReadOptions& options;
  const Limits& limits;
  /// The sheet that is meant, if the file is a workbook.
  std::string sheet;
  /// It is unpacked as it is read, so damage may show only at its end, and to go back is slow.
  bool is_packed = false;
  /// Ends a search for evidence, which may take the whole file.
  std::stop_token stop;
};

/// Detects the compression and format of the file.
std::unique_ptr<FileReader> open_file_reader(const InputFile& input);

}  // namespace skippr
