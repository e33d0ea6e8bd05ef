#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/string_map.h"
#include "schema/alteration.h"
#include "schema/schema.h"
#include "schema/write_policy.h"
#include "wal/provenance.h"

namespace skippr {

struct Receipt;

/// The version of docs/format.md that this build writes.
inline constexpr int kFormatVersion = 4;

/// A finished Parquet file in the WAL, with rows of one table from one commit.
struct Segment {
  /// Its name in the segments folder. Names sort in the order of their rows.
  std::string file;
  std::string table;
  std::int64_t commit = 0;
  std::int64_t committed_at_ms = 0;
  int schema_version = 0;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  std::uint64_t checksum = 0;
  /// For deadletters: '1' at each row that has been replayed or retired. Empty if there is none.
  std::string replayed;
  /// The same for all of a table's segments in one commit. Only such a segment may have no rows.
  std::optional<Replacement> replaces;
};

/// Rows of one table from a commit that is too small for a file. The journal holds them until a
/// later commit seals them into a segment. They come after all of the table's segments.
struct HeldRows {
  std::string table;
  std::int64_t committed_at_ms = 0;
  std::int64_t rows = 0;
  /// An Arrow IPC stream, with field ids.
  std::string bytes;
  std::uint64_t checksum = 0;
};

/// How far one input has been read. Only the engine knows what the text means.
struct SourcePosition {
  /// The input is fully read for as long as it shows this version. Empty matches none.
  std::string version;
  std::string cursor;

  bool operator==(const SourcePosition&) const = default;
};

using SourcePositions = StringMap<SourcePosition>;

/// read = committed + deadlettered + filtered
struct RecordCounts {
  std::int64_t read = 0;
  std::int64_t committed = 0;
  std::int64_t deadlettered = 0;
  std::int64_t filtered = 0;

  RecordCounts& operator+=(const RecordCounts& other) {
    read += other.read;
    committed += other.committed;
    deadlettered += other.deadlettered;
    filtered += other.filtered;
    return *this;
  }
};

/// All that becomes durable at once.
struct Commit {
  std::int64_t number = 0;
  std::int64_t committed_at_ms = 0;
  std::vector<Segment> segments;
  std::vector<HeldRows> held;
  /// Its segments have all the rows that were held.
  bool seals = false;
  /// New schema versions by table, oldest first.
  std::vector<std::pair<std::string, Schema>> schemas;
  SourcePositions positions;
  /// The new Segment::replayed, by file.
  std::map<std::string, std::string> replayed;
  /// The new TableState::delivered_through, by table, where it comes with deadletters.
  std::map<std::string, std::int64_t> delivered;
  /// The entries that a replacement of files or partitions takes out, and what the rows add.
  std::vector<RowOrigin> displaced;
  Provenance provenance;
  RecordCounts counts;
};

struct TableState {
  Schema schema;
  /// Committed since the table was last replaced, reclaimed segments included.
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  /// The last commit that the sink is known to have. The sink's own marker may be further on.
  std::int64_t delivered_through = 0;
  /// The last commit of which a segment is gone.
  std::int64_t reclaimed_through = 0;
  /// Those still in the WAL, in order.
  std::vector<Segment> segments;
  /// A statement has settled the schema, so it is not inferred anew even if there are no rows.
  bool schema_is_settled = false;
  /// How many of `rows` have gone with their file or their partition.
  std::int64_t displaced_rows = 0;

  /// The end of `segments` that comes after `commit`.
  std::span<const Segment> segments_after(std::int64_t commit) const;

  /// Those of them that still count: none from before the last commit that replaced the table.
  std::span<const Segment> live_segments_after(std::int64_t commit) const;
};

/// The journal at one moment.
struct WalState {
  /// Tells this WAL from any earlier or later one of the same pipeline.
  std::string id;
  std::int64_t last_commit = 0;
  std::map<std::string, TableState, std::less<>> tables;
  /// In order.
  std::vector<HeldRows> held;
  /// Counts the statements that have changed or removed what was committed.
  std::int64_t revision = 0;
  /// A new table's field ids start above this, since a sink may know those of a dropped one.
  int spent_field_ids = 0;
  /// An ALTER TABLE that the sink may or may not have applied. Nothing commits until it is settled.
  std::optional<Alteration> alteration;
  /// What delivery must remember, by topic, which is `<kind>` or `<kind>/<table>`. Only the engine
  /// knows what the text means.
  std::map<std::string, std::string> notes;
};

/// Segments that take the place of others, by the file of those. One may replace several.
using RewrittenSegments = std::map<std::string, Segment>;

enum class Forget : std::uint8_t { kProgress, kProgressAndSchemas };

/// The ordered list of a pipeline's commits. Each write is one durable transaction, and throws
/// kConflict unless this object was the last to call take_over(). For one thread at a time.
class Journal {
 public:
  virtual ~Journal() = default;

  virtual WalState state() = 0;
  /// The same without the other tables and their notes, whose schemas it need not parse.
  virtual WalState state_of(const std::string& table) = 0;
  /// In order.
  virtual std::vector<std::string> table_names() = 0;
  /// Those whose keys begin with `prefix`.
  virtual SourcePositions positions(const std::string& prefix) = 0;
  virtual Provenance provenance(const std::string& table) = 0;

  /// Oldest first. Between them they cover every commit.
  virtual std::vector<Receipt> receipts() = 0;

  /// Makes this the only writer, whatever an earlier one may still believe.
  virtual void take_over() = 0;

  /// `commit.number` must follow the last.
  virtual void append(const Commit& commit) = 0;

  virtual void mark_delivered(const std::string& table, std::int64_t commit) = 0;

  /// Sets one of WalState::notes.
  virtual void note(const std::string& topic, const std::string& text) = 0;

  /// Unlists segments, whose files may then be removed.
  virtual void forget(std::span<const Segment> segments) = 0;

  /// Sets WalState::alteration, or clears it.
  virtual void intend(const std::optional<Alteration>& alteration) = 0;

  /// Stores the schema if it has changed, lists `rewritten` in place of the old segments, and
  /// clears the intent. Delivered segments are unlisted if the schema can no longer read them.
  virtual void alter(const Alteration& alteration, const RewrittenSegments& rewritten) = 0;

  /// Forgets the positions, every segment and any intent. The WAL keeps its id and its numbering,
  /// so that the sink's markers stay true.
  virtual void reset(Forget what) = 0;
};

std::int64_t count_rows(std::span<const Segment> segments);

/// Throws kConfig if only a later release can read the journal `name`.
void require_known_format(std::int64_t version, const std::string& name);

/// What a writer is told once another has taken over the journal `name`.
Error superseded(const std::string& name);

}  // namespace skippr
