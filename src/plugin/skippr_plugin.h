// The interface between Skippr and a connector plugin. Copy this file into your project: it is C99,
// and a plugin links to nothing of Skippr's.
//
// A plugin is a shared library that defines skippr_plugin(). Text is UTF-8 and ends in NUL. What
// Skippr passes to a function is valid until that function returns, unless it says otherwise here.
// A function that returns int returns 0, or else what SkipprHost::fail returned; no exception may
// leave it. Calls on one instance never overlap, but may come from different threads, and one
// process may hold several instances. The library is never unloaded.

#ifndef SKIPPR_PLUGIN_H
#define SKIPPR_PLUGIN_H

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): this is C

#ifdef __cplusplus
extern "C" {
#endif

/// Rises with every change to this file that a compiled plugin could notice.
#define SKIPPR_PLUGIN_ABI 1

// Apache Arrow's C data and stream interfaces, under the guards that Arrow prescribes so that any
// Arrow library can be included too.

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema** children;
  struct ArrowSchema* dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  struct ArrowArray** children;
  struct ArrowArray* dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray* out);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};

#endif

/// What the user should do about a failure.
enum SkipprErrorKind {
  SKIPPR_ERROR_CONFIG = 1,       ///< Change the config.
  SKIPPR_ERROR_RETRYABLE,        ///< Nothing: the same call may work later.
  SKIPPR_ERROR_CONFLICT,         ///< Someone else got there first.
  SKIPPR_ERROR_OUTCOME_UNKNOWN,  ///< The commit may have happened. The marker will tell.
  SKIPPR_ERROR_CORRUPT_STATE,    ///< Look at the stored data, which is damaged.
};

/// Skippr's side of one instance. It lives, as does the text that it returns, until close(). Call
/// it only from within a call of Skippr's, on that thread.
struct SkipprHost {
  /// A declared option's value, or NULL if it has none. An integer is in decimal, a boolean is
  /// "true" or "false", and a path is absolute.
  const char* (*option)(struct SkipprHost* host, const char* name);

  /// Says why the current call fails, and returns non-zero. `message` names the place and the
  /// fault; `hint` names the cure, or is NULL. Both are copied, less any secret option's value.
  int (*fail)(struct SkipprHost* host, enum SkipprErrorKind kind, const char* message,
              const char* hint);
};

enum SkipprOptionType {
  SKIPPR_OPTION_TEXT,
  SKIPPR_OPTION_INTEGER,
  SKIPPR_OPTION_BOOLEAN,
  /// The name of a path, and of nothing else, ends in the word path or dir.
  SKIPPR_OPTION_PATH,
  /// The name of a secret, and of nothing else, ends in the word password, passphrase, secret,
  /// token, credential or api_key. So Skippr keeps it out of a config without running the plugin.
  SKIPPR_OPTION_SECRET,
};

/// A key of the plugin's block in skippr.yml.
struct SkipprOption {
  const char* name;  ///< Small letters, digits and underscores.
  enum SkipprOptionType type;
  const char* help;
  const char* default_value;  ///< Or NULL.
  int required;
};

enum SkipprPolicy {
  SKIPPR_APPEND = 1,
  SKIPPR_MERGE_BY_KEY = 2,
  /// First remove each row that shares a partition with a row of the batch.
  SKIPPR_REPLACE_PARTITION = 4,
  /// First remove every row, and those of Skippr's columns that the batch lacks. The others may
  /// change to any type.
  SKIPPR_REPLACE_TABLE = 8,
};

/// Types that a sink may ask to get as Arrow utf8.
enum SkipprTextTypes {
  SKIPPR_TEXT_NESTED = 1,    ///< Structs, lists and maps, as JSON.
  SKIPPR_TEXT_DECIMALS = 2,  ///< With every digit of their scale, and no exponent.
  SKIPPR_TEXT_TIMES = 4,     ///< Dates, times and timestamps, in ISO 8601.
};

/// How far a table has got. A table with no marker has an empty `wal_id`.
struct SkipprMarker {
  char wal_id[64];
  int64_t commit;
};

/// From one batch to the next, columns are added or widened: int to long, float to double, either
/// integer to double or decimal(38,0), and a decimal to more digits.
struct SkipprColumn {
  const char* name;
  /// boolean, int, long, float, double, decimal(p,s), date, time, timestamp, timestamptz, string,
  /// json, binary, struct, list or map.
  const char* type;
};

/// A single value in each row.
struct SkipprValue {
  int32_t column;      ///< An index into SkipprBatch::columns.
  const char* member;  ///< The dotted path to it if the column is a struct, else NULL.
  const char* type;    ///< As in SkipprColumn.
  /// "year", "month", "day" or "hour" if only that span of a time counts, else NULL.
  const char* unit;
};

/// Rows for one table.
///
/// If there is a key, apply them in order, whatever the policy. A row that deletes removes its
/// key's row. Any other takes the place of its key's row, unless that has a higher version; a null
/// version is the lowest. In keys and partitions, null equals null and NaN equals NaN.
struct SkipprBatch {
  const char* table;
  enum SkipprPolicy policy;
  /// What read_marker() gave. Fail with SKIPPR_ERROR_CONFLICT if the table no longer has it.
  struct SkipprMarker previous;
  struct SkipprMarker marker;

  const struct SkipprColumn* columns;
  int32_t column_count;
  const struct SkipprValue* key;
  int32_t key_count;
  const struct SkipprValue* version;  ///< Or NULL.
  /// Under SKIPPR_REPLACE_PARTITION. With no values, all rows are in one partition.
  const struct SkipprValue* partition;
  int32_t partition_count;

  /// The columns, followed if there is a key by a boolean that is true where the row deletes. Read
  /// it to its end, and release each array but not the stream. If it fails, as it does when the
  /// user interrupts, roll back and return non-zero: Skippr knows why.
  struct ArrowArrayStream* rows;
};

struct SkipprSink {
  uint32_t policies;    ///< Each SkipprPolicy that apply() takes. A pipeline can use no other.
  uint32_t text_types;  ///< Any of SkipprTextTypes.

  /// Makes an instance. It should write nothing, since `skipprd doctor` makes one too.
  int (*open)(struct SkipprHost* host, void** instance);

  /// Fills in `marker` if the table exists and has one. Writes nothing.
  int (*read_marker)(void* instance, const char* table, struct SkipprMarker* marker);

  /// Applies the batch and stores its marker in ONE durable transaction, creating and widening the
  /// table as need be. That is all it takes for each row to arrive exactly once.
  int (*apply)(void* instance, const struct SkipprBatch* batch);

  void (*close)(void* instance);
};

struct SkipprPlugin {
  uint32_t abi;         ///< SKIPPR_PLUGIN_ABI. It comes first in every version of this file.
  const char* name;     ///< As in skippr.yml: a capital, then letters and digits.
  const char* version;  ///< Three numbers, as in "1.4.0".
  const struct SkipprOption* options;
  int32_t option_count;
  const struct SkipprSink* sink;
};

/// The plugin's declaration, which lives as long as the library.
__attribute__((visibility("default"))) const struct SkipprPlugin* skippr_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
