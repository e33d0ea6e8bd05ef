// A sink that stores nothing. Macros bend its declaration, and its `fault` option its behaviour.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skippr_plugin.h"

#ifndef ABI
#define ABI SKIPPR_PLUGIN_ABI
#endif
#ifndef NAME
#define NAME "Probe"
#endif
#ifndef VERSION
#define VERSION "1.0.0"
#endif
#ifndef SECRET
#define SECRET "db_password"
#endif

struct Probe {
  struct SkipprHost* host;
  struct SkipprMarker marker;
};

/// Adds a line to the file that PROBE_LOG names.
static void note(const char* what, const char* detail) {
  const char* path = getenv("PROBE_LOG");
  FILE* log = path != NULL ? fopen(path, "a") : NULL;
  if (log == NULL) return;
  fprintf(log, "%s %s\n", what, detail);
  fclose(log);
}

__attribute__((constructor)) static void on_load(void) { note("loaded", VERSION); }

static int open_probe(struct SkipprHost* host, void** instance) {
  struct Probe* probe = calloc(1, sizeof *probe);
  probe->host = host;
  *instance = probe;
  return 0;
}

/// Has the marker that it last stored, or else none.
static int read_marker(void* instance, const char* table, struct SkipprMarker* marker) {
  (void)table;
  *marker = ((struct Probe*)instance)->marker;
  return 0;
}

static int apply(void* instance, const struct SkipprBatch* batch) {
  struct Probe* probe = instance;
  struct SkipprHost* host = probe->host;
  const char* fault = host->option(host, "fault");
  if (strcmp(fault, "mute") == 0) return 1;
  if (strcmp(fault, "refuse") == 0) {
    char message[200];
    snprintf(message, sizeof message, "%s was refused\x1b[0m", host->option(host, SECRET));
    return host->fail(host, SKIPPR_ERROR_CONFIG, message, "Ask for another.");
  }
  struct ArrowSchema schema;
  batch->rows->get_schema(batch->rows, &schema);
  for (int index = 0; index < batch->column_count; ++index) {
    note(batch->columns[index].type, schema.children[index]->format);
  }
  schema.release(&schema);
  struct ArrowArray rows;
  while (strcmp(fault, "skip_rows") != 0 && batch->rows->get_next(batch->rows, &rows) == 0 &&
         rows.release != NULL) {
    rows.release(&rows);
  }
  if (strcmp(fault, "forget") != 0) probe->marker = batch->marker;
  return 0;
}

const struct SkipprPlugin* skippr_plugin(void) {
  static const struct SkipprOption kOptions[] = {
      {.name = "fault", .default_value = "none"},
      {.name = SECRET, .type = SKIPPR_OPTION_SECRET},
  };
  static const struct SkipprSink kSink = {.policies = SKIPPR_APPEND,
                                          .open = open_probe,
                                          .read_marker = read_marker,
                                          .apply = apply,
                                          .close = free};
  static const struct SkipprPlugin kPlugin = {.abi = ABI,
                                              .name = NAME,
                                              .version = VERSION,
                                              .options = kOptions,
                                              .option_count = 2,
                                              .sink = &kSink};
  return &kPlugin;
}
