#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <arrow/io/type_fwd.h>

#include "connector/file_rules.h"

namespace skippr {

struct SourceFile {
  /// Names the file in the ledger for good. An input that cannot be read again has none, and is
  /// committed whole or not at all.
  std::string key;
  /// Names it for people, and is what open() goes by.
  std::string uri;
  /// The table that its records go to, unless `namespace_fields` say otherwise.
  std::string stream;
  std::int64_t size = 0;
  /// Differs whenever the content may differ. Empty if the source cannot promise that yet.
  std::string version;
  /// A writer may still be adding to it, so its last line counts only once it has an end.
  bool is_growing = false;
};

/// Yields the bytes of files; the engine decodes them and remembers what it has read.
class Source {
 public:
  virtual ~Source() = default;

  virtual const FileRules& rules() const = 0;

  /// Whether list() uses up the input, as it does a pipe's.
  virtual bool is_read_once() const { return false; }

  /// Whether its files can be seen while they are being written.
  virtual bool has_growing_files() const { return false; }

  /// Every file that the rules admit, in path order. It consumes nothing that could be read again.
  virtual std::vector<SourceFile> list(const std::stop_token& stop) = 0;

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
