#pragma once

#include <memory>
#include <string>
#include <vector>

#include "decode/columns/table_decoder.h"

namespace skippr {

/// Decodes just the key and the version of records that a table which merges has refused, so that
/// a later row can be known to supersede them.
class KeyDecoder {
 public:
  KeyDecoder(const std::string& table, const std::shared_ptr<const Schema>& schema,
             const DecodeRules& rules);

  /// False if the record has no key that the table could hold.
  bool add(const Node& record);

  std::vector<Rows> finish() { return decoder_.finish().batches; }

 private:
  bool copy_merge_parts(const Node& object, const Field& parent);

  std::shared_ptr<const Schema> schema_;
  DecodeRules rules_;
  TableDecoder decoder_;
  Tape tape_;
};

}  // namespace skippr
