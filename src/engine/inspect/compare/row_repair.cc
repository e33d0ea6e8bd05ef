#include "engine/inspect/compare/row_repair.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "engine/ingest/starting_schemas.h"
#include "engine/stream/stream_declarations.h"
#include "io/arrow_status.h"
#include "io/projection.h"
#include "schema/arrow_schema.h"

namespace skippr {
namespace {

constexpr std::string_view kAction = "repair rows";

Rows marked_as_deletes(const arrow::RecordBatch& rows) {
  const arrow::StringScalar mark{std::string(change_column::kDelete)};
  const auto marks = check(arrow::MakeArrayFromScalar(mark, rows.num_rows()), kAction);
  return check(rows.AddColumn(rows.num_columns(), std::string(change_column::kMutation), marks),
               kAction);
}

class RowRepair {
 public:
  RowRepair(Committer& committer, PairedTable& pair, const WrongRows& wrong)
      : committer_(committer),
        pair_(pair),
        wrong_(wrong),
        file_{.key = pair.origin().uri, .uri = pair.origin().uri, .stream = pair.origin().stream} {}

  /// Changed rows go too, since a wrong version could outrank the right one. False if the table
  /// cannot take deletes.
  bool delete_wrong_rows() {
    // A table that has only been copied has no column for the marks yet.
    const Chunk no_rows{.content = marked_as_deletes(
                            *arrow::RecordBatch::Make(arrow::schema({}), 0, arrow::ArrayVector()))};
    committer_.add(decode_chunk(no_rows, file_.stream, *committer_.schemas(), committer_.rules()),
                   file_, no_rows);
    if (merge_key(next_version({}, *schema())).value_or(MergeKey()).mutation == 0) return false;
    Schema keys = *schema();
    std::erase_if(keys.root.children,
                  [](const Field& column) { return column.merge_part != MergePart::kKey; });
    const auto target = arrow_schema(keys);
    pair_.reread_mirror(wrong_, pair_.pipeline().runtime.stop, [&](const HashedRows& batch) {
      add(marked_as_deletes(*project(*batch.rows, target, {.by = FieldMatch::By::kName})));
    });
    return true;
  }

  /// False if the table lacks a column for one of their values.
  bool add_right_rows() {
    bool fits = true;
    pair_.reread_source(wrong_, [&](const HashedRows& batch) {
      Rows rows = batch.rows;
      for (int index = rows->num_columns() - 1; index >= 0; --index) {
        if (schema()->root.child(rows->column_name(index)) != nullptr) continue;
        fits &= rows->column(index)->null_count() == rows->num_rows();
        rows = check(rows->RemoveColumn(index), kAction);
      }
      add(rows);
    });
    return fits;
  }

 private:
  std::shared_ptr<const Schema> schema() const { return committer_.schemas()->at(file_.stream); }

  void add(const Rows& rows) {
    if (rows->num_rows() == 0) return;
    DecodedChunk decoded{.routing = Routing{.read = rows->num_rows(), .any_parsed = true}};
    decoded.tables[file_.stream] = {.base = schema(), .schema = schema(), .batches = {rows}};
    committer_.add(std::move(decoded), file_, {.content = rows});
  }

  Committer& committer_;
  PairedTable& pair_;
  const WrongRows& wrong_;
  SourceFile file_;
};

}  // namespace

void repair_rows(WritingRun& run, PairedTable& pair, const WrongRows& wrong) {
  const std::string& name = pair.origin().stream;
  // Without a log, the mirror may have the only copy of a row that the source has deleted.
  const bool deletes = pair.definition().tracking == Tracking::kLog;
  StreamShape shape{.policy = WritePolicy::kMergeByKey, .has_mutations = deletes};
  for (const Path& part : merge_key_paths(pair.mirror().schema())) {
    shape.primary_key.push_back(part.front());
  }
  declare_stream(run.pipeline, run.rules, name, shape);
  run.commit_from({}, [&](Committer& committer) {
    committer.introduce(name, stored_schema(name, run.wal.state().tables.at(name), run.rules));
    RowRepair repair(committer, pair, wrong);
    if ((deletes && !repair.delete_wrong_rows()) || !repair.add_right_rows()) return;
    committer.settle({});
    committer.commit();
  });
}

}  // namespace skippr
