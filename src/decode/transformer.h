#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/string_map.h"
#include "decode/field_dropper.h"
#include "decode/key_matcher.h"
#include "decode/rules.h"
#include "decode/values/node.h"

namespace skippr {

/// Applies a pipeline's `transform` to records. Paths match keys by their column names.
class Transformer {
 public:
  /// `rules` must outlive the transformer.
  explicit Transformer(const TransformRules& rules)
      : rules_(rules),
        reshapes_(rules.flatten || !rules.dropped.empty() || !rules.injected.empty()),
        dropper_(rules.dropped, rules.flatten, FieldDropper::Use::kRow) {}

  /// The value at `path` below `object`, or null.
  const Node* find(const Node& object, std::span<const std::string> path);

  /// `record` with its fields dropped, injected and flattened. It lasts until the next call.
  const Node& reshape(const Node& record) { return reshapes_ ? rebuild(record) : record; }
  const Node& reshape(const Node&&) = delete;

  /// See FieldDropper::unreadable(). It is of the record that was last reshaped.
  const std::string& unreadable() const { return dropper_.unreadable(); }

  /// The table that the record's namespace fields name, or "" if they name none. It lasts until
  /// the next call. The fields are sought before reshaping, then after.
  const std::string& table_of(const Node& record, const Node& reshaped);

 private:
  const Node& rebuild(const Node& record);
  void copy_members(const Node& object, const std::string& prefix);
  bool is_injected(std::string_view key);

  const TransformRules& rules_;
  bool reshapes_;
  FieldDropper dropper_;
  KeyMatcher keys_;
  Tape tape_;
  StringMap<std::string> table_names_;
  std::string namespace_text_;
};

}  // namespace skippr
