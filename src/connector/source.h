#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <arrow/io/type_fwd.h>

#include "base/error.h"
#include "io/archive_member.h"
#include "wal/journal.h"

namespace skippr {

struct FileRules;

/// Where a member of an archive, or a sheet of a workbook, is found.
struct Packing {
  /// Of the stored file.
  std::string uri;
  std::int64_t size = 0;
  /// Source::last_write() when it was listed. After another, the places below mean nothing.
  std::string last_write;
  /// From the outermost archive inwards.
  std::vector<MemberPlace> members;
  std::string sheet;
};

/// A stored file, a member of an archive, or a sheet of a workbook.
struct SourceFile {
  /// Names the file in the journal for good. An input that cannot be read again has none, and is
  /// committed whole or not at all.
  std::string key;
  /// Names it for people, and is what open() goes by.
  std::string uri;
  /// The table that its records go to, unless `namespace_fields` say otherwise.
  std::string stream;
  std::int64_t size = 0;
  /// Differs whenever the content may differ. Empty if the source cannot promise that yet.
  std::string version;
  /// Null for a stored file.
  std::shared_ptr<const Packing> packing;
  /// Why it must not be read, if the listing could tell. The message names the file. Whatever was
  /// loaded from inside it counts as still there.
  std::shared_ptr<const Error> fault;

  // The engine sets the rest.

  /// A continuous sync will look at it again, so there is no hurry for its last record.
  bool is_watched = false;
  /// It replaces earlier rows, so it must not load while its end waits for a writer.
  bool must_be_whole = false;
  /// Its table has rows from `key=value` folders without those columns, so it gets none either.
  bool omits_path_fields = false;
  /// Stays the same when the file grows, is rewritten or moves. 0 for an input with no key.
  std::int64_t id = 0;
};

[[noreturn]] inline void throw_changed_while_read() {
  throw Error(ErrorKind::kRetryable, "the file changed while it was being read",
              "Run again to read what is there now.");
}

/// Gives the journal's positions. It is called only if they are needed, and may be empty.
using RecallPositions = std::function<SourcePositions()>;

/// Yields the bytes of files; the engine decodes them and remembers what it has read.
class Source {
 public:
  virtual ~Source() = default;

  virtual const FileRules& rules() const = 0;

  /// Whether list() uses up the input, as it does a pipe's.
  virtual bool is_read_once() const { return false; }

  /// Every file that the rules admit, in path order. It consumes nothing that could be read again.
  /// An empty file cannot be opened. An archive that `recall` knows is not opened again.
  virtual std::vector<SourceFile> list(const std::stop_token& stop,
                                       const RecallPositions& recall = {}) = 0;

  /// What the journal should say of the archives and workbooks in the last list().
  virtual SourcePositions contents_to_remember() const { return {}; }

  /// Whether the last list() saw this file, and left it out for being no data.
  virtual bool has_skipped(const std::string& /*key*/) const { return false; }

  // For a source whose files can be seen while they are being written.

  /// Changes whenever the file is written to.
  virtual std::string last_write(const SourceFile& /*file*/) { return {}; }

  /// Whether a process is known to have the file open for writing.
  virtual bool has_writer(const SourceFile& /*file*/) { return false; }

  /// Whether a writer is likely to add to the file. It may take a second to tell. Any thread may
  /// call it, beside the other calls.
  virtual bool is_being_written(const SourceFile& /*file*/, const std::stop_token& /*stop*/) {
    return false;
  }

  /// Says which of the listed files are about to be opened, in order, so that a remote source can
  /// fetch ahead.
  virtual void will_open(std::span<const SourceFile> /*files*/) {}

  /// The same for about the bytes of one file from `begin` up to `end`.
  virtual void will_read(const SourceFile& /*file*/, std::int64_t /*begin*/, std::int64_t /*end*/) {
  }

  /// The file must not outlive the source or its next list(), whose `stop` serves for reads too.
  /// Another source with the same options may have listed it. For a sheet it is the workbook.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> open(const SourceFile& file) = 0;
};

}  // namespace skippr
