#include "engine/inspect/survey/file_look.h"

#include <variant>

#include "base/stop.h"
#include "engine/files/feed.h"
#include "engine/ingest/file_columns.h"
#include "schema/names.h"
#include "sources/common/file_rules.h"

namespace skippr {
namespace {

constexpr std::size_t kLookBytes = 64 << 10;

/// Sees each record both as it is and as an envelope, since only all of them can tell which it is.
class RecordViewer final : public RecordSink {
 public:
  explicit RecordViewer(const Chunk& chunk) : shape_(std::get_if<JsonShape>(&chunk.content)) {}

  void accept(const Node& record, std::string_view /*raw*/) override {
    add_columns(record, plain_);
    if (shape_ == nullptr || shape_->types != JsonTypes::kPlain) return;
    const JsonLayout layout = guess_json_layout(record);
    const bool is_mongodb = layout.types == JsonTypes::kMongodb;
    if (is_mongodb) plain_.json.types = layout.types;
    if (layout.record_path.empty()) note_empty_lists(record, "");
    if (documents_++ == 0 || (is_mongodb && inner_.json.record_path == layout.record_path))
      inner_.json = layout;
    agree_ &= inner_.reads_like({.json = layout});
    if (!layout.record_path.empty()) unwrap(record, "");
  }

  void reject(Failure /*failure*/, std::string_view /*raw*/) override {}
  void declare(const Node& /*specimen*/) override {}

  FileLook conclude() {
    if (documents_ == 0 || !agree_) return plain_;
    if (inner_.json.record_path.empty()) {
      plain_.json = inner_.json;
      return plain_;
    }
    // One of many that has a status or a total beside its list is a record itself.
    const bool is_record = !inner_.left_out.empty() && (documents_ > 1 || shape_->arrays);
    return is_record ? plain_ : inner_;
  }

 private:
  static void add_columns(const Node& record, FileLook& look) {
    if (record.kind() != Kind::kStruct) return;
    for (const Node& member : Children(record)) look.columns.insert(column_name(member.key));
  }

  void note_empty_lists(const Node& object, const std::string& parent) {
    if (documents_ > 0 || object.kind() != Kind::kStruct) return;
    for (const Node& member : Children(object)) {
      const std::string path = join_path(parent, member.key);
      if (member.kind() == Kind::kList && member.size == 1) plain_.empty_lists.insert(path);
      note_empty_lists(member, path);
    }
  }

  void unwrap(const Node& envelope, const std::string& parent) {
    const std::string& wanted = inner_.json.record_path;
    for (const Node& member : Children(envelope)) {
      const std::string path = join_path(parent, member.key);
      if (path == wanted) {
        const bool is_list = member.kind() == Kind::kList;
        for (const Node& record : is_list ? Children(member) : Children::only(member))
          add_columns(record, inner_);
      } else if (member.kind() == Kind::kStruct && wanted.starts_with(path + '.')) {
        unwrap(member, path);
      } else {
        inner_.left_out.insert(path);
      }
    }
  }

  /// Null unless the chunk is JSON.
  const JsonShape* shape_;
  FileLook plain_;
  FileLook inner_;
  std::size_t documents_ = 0;
  bool agree_ = true;
};

FileLook look_at_chunk(const Chunk& chunk, const SourceFile& file, const DecodeRules& rules) {
  Schema named;
  FileColumns(file, chunk, rules).add_to(named);
  FileLook look;
  for (const Field& column : named.root.children) look.columns.insert(column.name);
  if (!look.columns.empty()) return look;
  RecordViewer viewer(chunk);
  parse_chunk(chunk, rules.limits, viewer);
  return viewer.conclude();
}

}  // namespace

bool FileLook::reads_like(const FileLook& other) const {
  // MongoDB writes a record with no value of its own types as plain JSON.
  return json.record_path == other.json.record_path &&
         (json.types == JsonTypes::kDynamodb) == (other.json.types == JsonTypes::kDynamodb);
}

void FileLook::add(const FileLook& other) {
  if (columns.empty() || other.json.types != JsonTypes::kPlain) json = other.json;
  columns.insert_range(other.columns);
  left_out.insert_range(other.left_out);
  empty_lists.insert_range(other.empty_lists);
}

FileLook look_at(const Pipeline& pipeline, const SourceFile& file,
                 const std::stop_token& stop) try {
  throw_if_stopped(stop);
  Source& source = *pipeline.source;
  const auto reader =
      open_reader(source, file, source.rules().read_options(file), pipeline.rules.limits, stop);
  const std::optional<Chunk> chunk = reader->next(kLookBytes);
  return chunk ? look_at_chunk(*chunk, file, pipeline.rules) : FileLook();
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kInterrupted) throw;
  return {};
}

}  // namespace skippr
