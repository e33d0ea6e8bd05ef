#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/files/feed_group.h"
#include "engine/files/loaded_rows.h"

namespace skippr {

enum class FileAction : std::uint8_t {
  kNone,
  kResume,
  kReread,      ///< From its start. Its earlier rows stay, unless the write policy displaces them.
  kMergeAgain,  ///< From its start too, since an earlier file is, whose rows must not win.
  kReplace,
  kFail,
};

/// Says what the config wants done about each file, and what a table would lose by a reload.
class FileChoices {
 public:
  /// The arguments must outlive it.
  FileChoices(const Pipeline& pipeline, const Inventory& inventory, const Refresh& refresh,
              LoadedRows& rows)
      : pipeline_(pipeline), inventory_(inventory), refresh_(refresh), rows_(rows) {}

  FileAction choose(const ListedFile& listed, const FeedGroup& group);

  /// Whether the rows of a file that has gone must go too.
  bool is_removed(const std::string& gone_key) const;

  /// Whether the sink can take rows out again.
  bool can_replace() const;

  bool replaces_partitions(const FeedGroup& group) const;

  /// Whether all of the file's rows are merged by key.
  bool is_merged(const ListedFile& listed, const FeedGroup& group);

  /// Whether merging the group's files in their order could undo rows of this one.
  bool wins_out_of_turn(const ListedFile& listed, const FeedGroup& group) const;

  /// Describes rows that are meant to stay, and that loading the group's files would not bring
  /// back.
  std::optional<std::string> find_loss(const std::string& table, const FeedGroup& group,
                                       bool must_keep_unknown_rows);

  /// Describes what keeps a sync that is no refresh from loading the table again.
  std::optional<std::string> find_obstacle(const std::string& table, const FeedGroup& group);

 private:
  const Pipeline& pipeline_;
  const FileRules& file_rules_ = pipeline_.source->rules();
  const Inventory& inventory_;
  const Refresh& refresh_;
  LoadedRows& rows_;
};

}  // namespace skippr
