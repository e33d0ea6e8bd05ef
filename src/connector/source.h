#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <arrow/io/type_fwd.h>

namespace skippr {

struct FileRules;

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

  // The engine sets the rest.

  /// A continuous sync will look at it again, so there is no hurry for its last record.
  bool is_watched = false;
  /// It replaces earlier rows, so it must not load while its end waits for a writer.
  bool must_be_whole = false;
  /// Stays the same when the file grows, is rewritten or moves. 0 for an input with no key.
  std::int64_t id = 0;
};

/// Yields the bytes of files; the engine decodes them and remembers what it has read.
class Source {
 public:
  virtual ~Source() = default;

  virtual const FileRules& rules() const = 0;

  /// Whether list() uses up the input, as it does a pipe's.
  virtual bool is_read_once() const { return false; }

  /// Every file that the rules admit, in path order. It consumes nothing that could be read again.
  /// An empty file cannot be opened.
  virtual std::vector<SourceFile> list(const std::stop_token& stop) = 0;

  /// SourceFile::stream for a file that was once listed with this key.
  virtual std::string stream_of(const std::string& key) const = 0;

  // For a source whose files can be seen while they are being written.

  /// Changes whenever the file is written to.
  virtual std::string last_write(const SourceFile& /*file*/) { return {}; }

  /// Whether a process is known to have the file open for writing.
  virtual bool has_writer(const SourceFile& /*file*/) { return false; }

  /// Whether a writer is likely to add to the file. It may take a second to tell.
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
  /// Another source with the same options may have listed it.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> open(const SourceFile& file) = 0;
};

}  // namespace skippr
