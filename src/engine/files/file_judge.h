#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "decode/decoder.h"
#include "engine/files/feed.h"
#include "engine/ingest/file_columns.h"
#include "engine/pipeline.h"

namespace skippr {

/// Says which files must not load, for the faults that no reader can see by itself. It is shown
/// their pieces in order, each with the schemas from before it, and throws kSource at such a fault.
class FileJudge {
 public:
  /// The arguments must outlive the judge.
  FileJudge(const Pipeline& pipeline, const DecodeRules& rules)
      : pipeline_(pipeline), rules_(rules) {}

  void begin_file() { file_ = std::make_unique<Evidence>(); }

  /// For each chunk, before it is decoded.
  void check_columns(const Piece& piece, const Chunk& chunk, const Schemas& schemas);

  /// For each chunk, once it has been.
  void check_records(const Piece& piece, const DecodedChunk& decoded, const Schemas& schemas);

  /// For the last piece. If the file has only a header, and its table has no columns yet, returns a
  /// chunk that gives it those.
  std::optional<Chunk> check_end(const Piece& piece, const Schemas& schemas);

  // Of the file so far.
  std::int64_t records() const { return file_->records; }
  bool names_columns() const { return file_->columns && !file_->columns->empty(); }
  bool any_parsed() const { return file_->any_parsed; }
  const LeftOut& left_out() const { return file_->left_out; }

 private:
  struct Evidence {
    std::optional<FileColumns> columns;
    bool any_parsed = false;
    std::int64_t records = 0;
    LeftOut left_out;
    /// Why its first record was rejected.
    std::string first_fault;
  };

  const Pipeline& pipeline_;
  const DecodeRules& rules_;
  std::unique_ptr<Evidence> file_ = std::make_unique<Evidence>();
  /// For each table that is being replaced whole and has had a file: if that shared no column with
  /// the old rows, the columns of the files since.
  std::map<std::string, std::optional<Schema>> new_columns_;
};

}  // namespace skippr
