#include "plugin/messages.h"

#include "plugin/metas.h"
#include "plugin/status.h"

enum {
  MOST_UNREAD_BYTES = 16 << 20,
  MESSAGE_BYTES = 1024, /* beside its values */
  PATIENCE_MICROSECONDS = G_USEC_PER_SEC,
};

/* A second thread shares the drafting only where frames come about as fast as one can list them. */
enum { FRAME_MICROSECONDS = 100, ROWS_PER_MICROSECOND = 5, ROWS_WORTH_A_THREAD = 100 };

struct GrayUnread {
  _Atomic size_t bytes;
  _Atomic guint64 read;
  guint64 read_when_given_up; /* 0 at first, so that a bus that nobody reads is never waited for */
  bool warned;
  gint64 last_draft;
  GValue drafts[GRAY_MOST_RESULT_COLUMNS]; /* arrays of blanks, for the next message */
};

typedef struct {
  GrayUnread *unread;
  size_t bytes;
} Receipt;

GrayUnread *gray_unread_new(void) {
  return g_atomic_rc_box_new0(GrayUnread);
}

static void drop_drafts(gpointer data) {
  GrayUnread *unread = data;
  for (int column = 0; column < GRAY_MOST_RESULT_COLUMNS; column++)
    g_value_unset(&unread->drafts[column]);
}

void gray_unread_unref(GrayUnread *unread) {
  g_atomic_rc_box_release_full(unread, drop_drafts);
}

static void message_was_freed(gpointer data, GstMiniObject *message) {
  Receipt *receipt = data;
  receipt->unread->bytes -= receipt->bytes;
  receipt->unread->read++;
  gray_unread_unref(receipt->unread);
  g_free(receipt);
}

/* A reader that is merely slow holds the pipeline back and loses nothing. */
static bool wait_for_room(GrayUnread *unread, const GrayRunner *runner) {
  guint64 seen = unread->read_when_given_up;
  for (gint64 deadline = 0; unread->bytes > MOST_UNREAD_BYTES; g_usleep(1000)) {
    if (unread->read != seen)
      deadline = g_get_monotonic_time() + PATIENCE_MICROSECONDS;
    seen = unread->read;
    if (g_get_monotonic_time() > deadline || gray_runner_is_interrupted(runner)) {
      unread->read_when_given_up = seen;
      return false;
    }
  }
  return true;
}

static void post(GstBaseTransform *element, GrayUnread *unread, size_t values, uint64_t frame,
                 GstClockTime time, GstStructure *fields) {
  const GstSegment *segment = &element->segment;
  gst_structure_set(fields, "frame", G_TYPE_UINT64, frame, "timestamp", G_TYPE_UINT64, time,
                    "running-time", G_TYPE_UINT64,
                    segment->format == GST_FORMAT_TIME
                        ? gst_segment_to_running_time(segment, GST_FORMAT_TIME, time)
                        : GST_CLOCK_TIME_NONE,
                    NULL);
  GstMessage *message = gst_message_new_element(GST_OBJECT(element), fields);
  Receipt *receipt = g_new(Receipt, 1);
  *receipt = (Receipt){g_atomic_rc_box_acquire(unread), MESSAGE_BYTES + values * sizeof(GValue)};
  unread->bytes += receipt->bytes;
  gst_mini_object_weak_ref(GST_MINI_OBJECT(message), message_was_freed, receipt);
  gst_element_post_message(GST_ELEMENT(element), message);
}

static GValue blank_item(const GrayResultColumn *column) {
  static const GType types[] = {[GRAY_RESULT_INT] = G_TYPE_INT,
                                [GRAY_RESULT_UINT] = G_TYPE_UINT,
                                [GRAY_RESULT_REAL] = G_TYPE_DOUBLE,
                                [GRAY_RESULT_OPTION] = G_TYPE_STRING,
                                [GRAY_RESULT_LONG] = G_TYPE_INT64};
  GValue value = G_VALUE_INIT;
  return *g_value_init(&value, types[column->type]);
}

static GValue blank_value(const GrayResultColumn *column) {
  GValue array = G_VALUE_INIT;
  return column->is_array ? *gst_value_array_init(&array, 0) : blank_item(column);
}

/* A number goes straight into the value's union: the setters' type checks would cost more than all
 * the rest of a long list. */
static void fill_item(GValue *blank, const GrayResultColumn *it, const void *values, size_t row) {
  if (it->type == GRAY_RESULT_INT)
    blank->data[0].v_int = ((const int32_t *)values)[row];
  else if (it->type == GRAY_RESULT_UINT)
    blank->data[0].v_uint = ((const uint32_t *)values)[row];
  else if (it->type == GRAY_RESULT_REAL)
    blank->data[0].v_double = ((const double *)values)[row];
  else if (it->type == GRAY_RESULT_LONG)
    blank->data[0].v_int64 = ((const int64_t *)values)[row];
  else
    g_value_set_string(blank, it->options[((const int32_t *)values)[row]].name);
}

static void fill_array(GValue *blank, const GrayResults *results, int column, size_t row) {
  size_t length = 0;
  const void *items = gray_results_array(results, column, row, &length);
  const GValue blank_one = blank_item(&results->columns[column]);
  for (size_t i = 0; i < length; i++) {
    GValue item = blank_one;
    fill_item(&item, &results->columns[column], items, i);
    gst_value_array_append_and_take_value(blank, &item);
  }
}

static void fill_value(GValue *blank, const GrayResults *results, int column, size_t row) {
  if (results->columns[column].is_array)
    fill_array(blank, results, column, row);
  else
    fill_item(blank, &results->columns[column], results->values[column], row);
}

/* Makes `array`, which may be unset, hold `rows` blanks. GStreamer cannot shorten one. */
static void draft_column(GValue *array, const GrayResultColumn *column, size_t rows, size_t room) {
  const size_t held = G_VALUE_TYPE(array) ? gst_value_array_get_size(array) : 0;
  /* Another plan's column may have had another type. */
  if (held > rows ||
      (held && !column->is_array &&
       G_VALUE_TYPE(gst_value_array_get_value(array, 0)) != blank_item(column).g_type))
    g_value_unset(array);
  if (!G_VALUE_TYPE(array))
    gst_value_array_init(array, (guint)room);
  const GValue blank = blank_item(column);
  for (size_t row = gst_value_array_get_size(array); row < rows; row++) {
    GValue value = column->is_array ? blank_value(column) : blank;
    gst_value_array_append_and_take_value(array, &value);
  }
}

/* Nobody else has the array yet, so its values may be written. */
static void fill_column(GValue *array, const GrayResults *results, int column) {
  const guint rows = (guint)results->rows;
  if (rows == 0)
    return;
  GValue *first = (GValue *)gst_value_array_get_value(array, 0);
  const bool adjacent = gst_value_array_get_value(array, rows - 1) == first + rows - 1;
  for (guint row = 0; row < rows; row++)
    fill_value(adjacent ? first + row : (GValue *)gst_value_array_get_value(array, row), results,
               column, row);
}

/* An array for each column, since gst-launch prints nested structures unreadably. */
static GstStructure *list_of(const char *name, const GrayResults *results, GValue *drafts) {
  GstStructure *fields = gst_structure_new(name, "count", G_TYPE_INT, (int)results->count, NULL);
  for (int column = 0; column < results->column_count; column++) {
    if (!gray_results_have(results, column))
      continue;
    GValue *array = &drafts[column];
    draft_column(array, &results->columns[column], results->rows, results->rows);
    fill_column(array, results, column);
    gst_structure_take_value(fields, results->columns[column].name, array);
    *array = (GValue)G_VALUE_INIT;
  }
  return fields;
}

static GstStructure *row_of(const char *name, const GrayResults *results, size_t row) {
  GstStructure *fields = gst_structure_new_empty(name);
  for (int column = 0; column < results->column_count; column++) {
    if (!gray_results_have(results, column))
      continue;
    GValue value = blank_value(&results->columns[column]);
    fill_value(&value, results, column, row);
    gst_structure_take_value(fields, results->columns[column].name, &value);
  }
  return fields;
}

typedef struct {
  GrayUnread *unread;
  const GrayStage *stage;
  GstBuffer *buffer;
  size_t rows;
} Draft;

/* The metas come first, since they take as long as several columns. */
static void draft_part(void *context, int part, int thread) {
  const Draft *draft = context;
  const GrayResults *results = &draft->stage->results;
  if (part > 0 && gray_results_have(results, part - 1))
    draft_column(&draft->unread->drafts[part - 1], &results->columns[part - 1], draft->rows,
                 results->last_rows + 2 * results->swing);
  else if (part == 0 && draft->stage->operation->region_type)
    gray_buffer_draft_regions(draft->buffer, draft->rows);
}

void gray_draft_results(GrayUnread *unread, const GrayStage *stage, GstBuffer *buffer) {
  Draft draft = {unread, stage, buffer, gray_results_expected(&stage->results)};
  if (draft.rows == 0 || !stage->operation->lists || !stage->setup.runner->backend->frames)
    return;
  const gint64 now = g_get_monotonic_time();
  const bool hurries =
      now - unread->last_draft < FRAME_MICROSECONDS + (gint64)draft.rows / ROWS_PER_MICROSECOND &&
      draft.rows >= ROWS_WORTH_A_THREAD && stage->settings->threads != 1;
  unread->last_draft = now;
  gray_workers_run(1 + hurries, 1 + stage->settings->post_messages * stage->results.column_count,
                   draft_part, &draft);
}

static size_t values_in(const GrayResults *results) {
  size_t values = 0;
  for (int column = 0; column < results->column_count && results->rows > 0; column++)
    if (gray_results_have(results, column))
      values += results->rows + results->items[column].used;
  return values;
}

void gray_post_results(GstBaseTransform *element, GrayUnread *unread, const GrayStage *stage,
                       GstClockTime timestamp) {
  const GrayResults *results = &stage->results;
  const bool lists = stage->operation->lists;
  if (!lists && results->rows == 0)
    return;
  if (!wait_for_room(unread, stage->setup.runner)) {
    GrayError warning = {};
    gray_fail(&warning, GRAY_ERROR_MEMORY,
              "%d MiB of messages are unread, so later ones are dropped: read the bus, or set "
              "post-messages=false",
              MOST_UNREAD_BYTES >> 20);
    if (!unread->warned && !gray_runner_is_interrupted(stage->setup.runner)) {
      unread->warned = true;
      gray_post(GST_ELEMENT(element), GST_MESSAGE_WARNING, &warning);
    }
    return;
  }
  g_autofree char *name = g_strconcat("gray", stage->operation->name, NULL);
  const uint64_t frame = gray_stage_last_frame(stage);
  if (lists)
    post(element, unread, values_in(results), frame, timestamp,
         list_of(name, results, unread->drafts));
  for (size_t row = 0; row < results->rows && !lists; row++)
    post(element, unread, (size_t)results->column_count, frame, timestamp,
         row_of(name, results, row));
}
