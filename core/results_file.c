#include "core/results_file.h"

#include <glib.h>
#include <string.h>

static bool has_ending(const char *path, const char *ending) {
  const char *dot = strrchr(path, '.');
  return dot && g_ascii_strcasecmp(dot, ending) == 0;
}

static bool is_csv(const GrayResultsFile *file) {
  return has_ending(file->journal.path, ".csv");
}

bool gray_validate_location(const GrayValue *value, GrayError *error) {
  return has_ending(value->text, ".csv") || has_ending(value->text, ".jsonl") ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "location=\"%.600s\" is invalid: it must end in .csv or .jsonl", value->text);
}

bool gray_results_file_check(const GraySettings *settings, GrayError *error) {
  return !settings->location || gray_journal_check(settings->location, settings->overwrite, error);
}

bool gray_results_file_follow(GrayResultsFile *file, const GraySettings *settings,
                              const GrayRunner *runner, GrayError *error) {
  GrayJournal *journal = &file->journal;
  if (journal->path && g_strcmp0(journal->path, settings->location) != 0) {
    const bool finished = gray_journal_sync(journal, error);
    gray_results_file_clear(file);
    if (!finished)
      return false;
  }
  return !settings->location || journal->is_open ||
         gray_journal_open(journal, settings->location, settings->overwrite, runner, error);
}

static bool make_room(GrayResultsFile *file, size_t bytes, GrayError *error) {
  if (bytes <= file->capacity)
    return true;
  g_free(file->text);
  file->text = g_try_malloc(bytes + bytes / 2);
  file->capacity = file->text ? bytes + bytes / 2 : 0;
  return file->text ||
         gray_fail(error, GRAY_ERROR_MEMORY, "out of host memory for %zu bytes of results", bytes);
}

static void warn_of_new_columns(GrayResultsFile *file, const GrayResults *results,
                                GrayError *warning) {
  const uint64_t columns = gray_csv_columns(results) & ~file->csv_columns & ~file->left_out;
  if (!columns)
    return;
  file->left_out |= columns;
  g_autoptr(GString) names = g_string_new(NULL);
  for (uint64_t rest = columns; rest; rest &= rest - 1)
    g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                           results->columns[__builtin_ctzll(rest)].name);
  gray_fail(warning, GRAY_ERROR_CONFLICT,
            "location=\"%.400s\" already has its header, so it leaves out %s: set a new location, "
            "or use .jsonl",
            file->journal.path, names->str);
}

static void warn_of_cut_list(GrayResultsFile *file, const GrayRecord *record, GrayError *warning) {
  const GrayResults *results = record->results;
  if (file->was_cut || results->count <= results->rows || warning->kind)
    return;
  file->was_cut = true;
  gray_fail(warning, GRAY_ERROR_CONFLICT,
            "location=\"%.400s\" has only %zu of a frame's %zu rows, since the list has a limit. A "
            ".jsonl file has each frame's count",
            file->journal.path, results->rows, results->count);
}

static char *put_csv(GrayResultsFile *file, const GrayRecord *record, GrayError *warning) {
  char *text = file->text;
  if (file->journal.size == 0) {
    file->csv_columns = gray_csv_columns(record->results);
    file->left_out = 0;
    text = gray_put_csv_header(text, record->results, file->csv_columns);
  }
  if (record->results->rows > 0)
    warn_of_new_columns(file, record->results, warning);
  warn_of_cut_list(file, record, warning);
  return gray_put_csv_rows(text, record, file->csv_columns);
}

bool gray_results_file_write(GrayResultsFile *file, const GrayRecord *record,
                             const GrayRunner *runner, GrayError *warning, GrayError *error) {
  if (!file->journal.is_open)
    return true;
  if (!make_room(file, gray_record_bytes(record), error))
    return false;
  const char *end =
      is_csv(file) ? put_csv(file, record, warning) : gray_put_json_line(file->text, record);
  return gray_journal_append(&file->journal, file->text, (size_t)(end - file->text), runner, error);
}

bool gray_results_file_finish(GrayResultsFile *file, const GrayResults *model,
                              const GrayRunner *runner, GrayError *error) {
  const GrayResults none = {.columns = model->columns,
                            .column_count = model->column_count,
                            .absent_columns = model->absent_columns};
  const bool lacks_header = file->journal.is_open && is_csv(file) && file->journal.size == 0;
  return (!lacks_header ||
          gray_results_file_write(file, &(GrayRecord){&none}, runner, &(GrayError){}, error)) &&
         gray_journal_sync(&file->journal, error);
}

void gray_results_file_clear(GrayResultsFile *file) {
  gray_journal_clear(&file->journal);
  g_free(file->text);
  *file = (GrayResultsFile){};
}
