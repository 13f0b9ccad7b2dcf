#include "plugin/api_results.h"

#include "plugin/results_meta.h"
#include "plugin/status.h"

static const GrayResults *table_of(const GstGrayResults *results) {
  return &((const GraySharedResults *)results->table)->results;
}

static bool offers(const GstGrayResults *results, int column) {
  return !(results->absent_columns & GRAY_COLUMN_BIT(column));
}

static gboolean get(GstBuffer *buffer, const gchar *element, GstGrayResults *results,
                    GError **error) {
  GrayError cause;
  cause.kind = GRAY_OK;
  const GrayResultsMeta *meta = gray_results_meta_find(buffer, element, &cause);
  if (!meta) {
    g_propagate_error(error, gray_error_to_glib(&cause));
    return FALSE;
  }
  const GraySharedResults *shared = meta->shared;
  *results = (GstGrayResults){.element = shared->element,
                              .frame = shared->frame,
                              .rows = shared->results.rows,
                              .count = shared->results.count,
                              .width = shared->width,
                              .height = shared->height,
                              .table = shared,
                              .absent_columns = gray_results_meta_absent_columns(meta)};
  return TRUE;
}

static const gchar *column(const GstGrayResults *results, guint index, GstGrayColumnType *type,
                           gboolean *is_array) {
  static_assert((int)GST_GRAY_COLUMN_UINT32 == GRAY_RESULT_UINT &&
                (int)GST_GRAY_COLUMN_DOUBLE == GRAY_RESULT_REAL &&
                (int)GST_GRAY_COLUMN_TEXT == GRAY_RESULT_OPTION &&
                (int)GST_GRAY_COLUMN_INT64 == GRAY_RESULT_LONG);
  const GrayResults *table = table_of(results);
  for (int i = 0; i < table->column_count; i++) {
    if (!offers(results, i) || index-- > 0)
      continue;
    if (type)
      *type = (GstGrayColumnType)table->columns[i].type;
    if (is_array)
      *is_array = table->columns[i].is_array;
    return table->columns[i].name;
  }
  return NULL;
}

/* Why the column cannot be read in that way, or NULL. */
static const char *fault_of(const GstGrayResults *results, int index, GstGrayColumnType type,
                            bool is_array) {
  static const char *const types[] = {[GRAY_RESULT_INT] = "is of type INT32",
                                      [GRAY_RESULT_UINT] = "is of type UINT32",
                                      [GRAY_RESULT_REAL] = "is of type DOUBLE",
                                      [GRAY_RESULT_OPTION] = "is of type TEXT",
                                      [GRAY_RESULT_LONG] = "is of type INT64"};
  const GrayResults *table = table_of(results);
  if (index < 0)
    return "does not exist";
  if (!gray_results_have(table, index))
    return "is not measured with these settings";
  if (!offers(results, index))
    return "is gone, since the picture has been moved or resized";
  const GrayResultColumn *it = &table->columns[index];
  if (it->is_array != is_array)
    return is_array ? "has one value for each row" : "has an array for each row";
  return (int)it->type == (int)type ? NULL : types[it->type];
}

static int refuse(const GstGrayResults *results, const char *name, const char *fault,
                  GError **error) {
  GrayError cause = {};
  gray_fail(&cause, GRAY_ERROR_INPUT, "the column \"%.80s\" of %s %s", name, results->element,
            fault);
  g_propagate_error(error, gray_error_to_glib(&cause));
  return -1;
}

/* The column, or -1. `row` may be NULL. */
static int find(const GstGrayResults *results, const char *name, GstGrayColumnType type,
                bool is_array, const gsize *row, GError **error) {
  const int index = gray_results_find(table_of(results), name);
  const char *fault = fault_of(results, index, type, is_array);
  if (!fault && row && *row >= results->rows)
    fault = "has no such row";
  return fault ? refuse(results, name, fault, error) : index;
}

/* NULL would mean a failure. */
static gconstpointer or_nothing(const void *values) {
  static const max_align_t nothing;
  return values ? values : &nothing;
}

static gconstpointer values(const GstGrayResults *results, const gchar *name,
                            GstGrayColumnType type, GError **error) {
  int index = find(results, name, type, false, NULL, error);
  if (index >= 0 && type == GST_GRAY_COLUMN_TEXT)
    index = refuse(results, name, "is text: use gst_gray_results_get_text", error);
  return index < 0 ? NULL : or_nothing(table_of(results)->values[index]);
}

static gconstpointer array(const GstGrayResults *results, const gchar *name, GstGrayColumnType type,
                           gsize row, gsize *length, GError **error) {
  const int index = find(results, name, type, true, &row, error);
  *length = 0;
  return index < 0 ? NULL : or_nothing(gray_results_array(table_of(results), index, row, length));
}

static const gchar *text(const GstGrayResults *results, const gchar *name, gsize row,
                         GError **error) {
  const int index = find(results, name, GST_GRAY_COLUMN_TEXT, false, &row, error);
  return index < 0 ? NULL : gray_results_option(table_of(results), index, row);
}

const GrayResultsApi gray_results_api = {get, column, values, array, text};
