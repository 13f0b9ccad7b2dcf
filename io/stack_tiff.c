/* Finds a TIFF's frames. Its directories form a chain, and those that are not thumbnails or masks
 * are its pages. The pages' planes, in order, are dealt out to the channels. ImageJ writes only the
 * first directory of a large stack, and the other pages' rows follow the first's. */
#include "io/decoders.h"
#include "io/tiff_axes.h"
#include "io/tiff_messages.h"

#include <pthread.h>

enum { MARKS = 4096 };

/* A page, and its directory in the chain. */
typedef struct {
  int page;
  uint64_t link;
} Place;

/* What one thread needs. It stays at the last page that it read, so the next is one step away. */
typedef struct {
  GrayTiffFile *file;
  Place place;
} Cursor;

struct GrayTiffStack {
  int file;
  pthread_mutex_t lock;
  GQueue idle; /* of cursors; nothing else changes once the stack is open */
  GrayTiffPage first;
  GrayTiffAxes axes;
  int pages;
  bool back_to_back;     /* all pages lie behind the first directory */
  bool has_others;       /* the chain has directories that are not pages */
  uint64_t stamps;       /* the offset of the table for pages behind the first, or 0 */
  int spacing;           /* doubles whenever the marks are used up */
  uint64_t marks[MARKS]; /* the links of pages 0, spacing, 2 * spacing and so on */
};

typedef enum { PAGE, OTHER, DAMAGED } Kind;

static Kind select_directory(GrayTiffFile *file, uint64_t directory, GrayError *error) {
  if (!gray_tiff_file_select(file, directory, error))
    return DAMAGED;
  uint32_t kind = 0;
  TIFFGetField(file->tiff, TIFFTAG_SUBFILETYPE, &kind);
  return kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK) ? OTHER : PAGE;
}

/* In TIFF/EP a thumbnail stands in the chain, and the picture is its first child. */
static Kind select_link(GrayTiffFile *file, uint64_t link, GrayError *error) {
  const Kind kind = select_directory(file, link, error);
  uint16_t count = 0;
  uint64_t *children = NULL;
  if (kind == OTHER && TIFFGetField(file->tiff, TIFFTAG_SUBIFD, &count, &children) && count > 0 &&
      select_directory(file, children[0], &(GrayError){}) == PAGE)
    return PAGE;
  return kind;
}

/* Of the selected directory. */
static GrayStamp own_stamp(const GrayTiffFile *file) {
  const char *text = NULL;
  TIFFGetField(file->tiff, TIFFTAG_PAGENAME, &text);
  GrayStamp stamp;
  gray_stamp_parse(text, &stamp);
  return stamp;
}

/* The page's directory, or the lone one, is selected. */
static GrayStamp stamp_of(const GrayTiffStack *stack, const GrayTiffFile *file, int64_t page) {
  if (!stack->back_to_back || page == 0)
    return own_stamp(file);
  char text[GRAY_STAMP_BYTES + 1] = {};
  const bool found =
      stack->stamps && gray_tiff_file_read(file, stack->stamps + page * GRAY_STAMP_BYTES, text,
                                           GRAY_STAMP_BYTES, &(GrayError){});
  GrayStamp stamp;
  gray_stamp_parse(found ? text : NULL, &stamp);
  return stamp;
}

static void add_page(GrayTiffStack *stack, uint64_t link) {
  if (stack->pages == MARKS * stack->spacing) {
    for (int i = 0; i < MARKS / 2; i++)
      stack->marks[i] = stack->marks[2 * i];
    stack->spacing *= 2;
  }
  if (stack->pages % stack->spacing == 0)
    stack->marks[stack->pages / stack->spacing] = link;
  stack->pages++;
}

/* A damaged directory counts as a last page, so that its error comes after the good frames. */
static bool count_pages(GrayTiffStack *stack, GrayTiffFile *file, GrayTiming *timing,
                        uint64_t *damaged, GrayError *error) {
  uint64_t remembered = 0; /* renewed at each power of two, so any loop comes back to it */
  for (uint64_t link = file->first, steps = 1; link && !*damaged; steps++) {
    if (link == remembered || steps > GRAY_MAX_PIXELS)
      return gray_fail(error, GRAY_ERROR_SETTINGS, "the TIFF data is damaged: its pages never end");
    if ((steps & (steps - 1)) == 0)
      remembered = link;
    const Kind kind = select_link(file, link, &(GrayError){});
    if (kind != OTHER)
      add_page(stack, link);
    if (kind == PAGE) {
      const GrayStamp stamp = own_stamp(file);
      gray_timing_add(timing, &stamp);
    }
    if (kind == DAMAGED)
      *damaged = link;
    stack->has_others |= kind == OTHER;
    link = gray_tiff_file_next(file, link);
  }
  if (stack->pages == 0) /* one level of a pyramid, saved by itself */
    add_page(stack, file->first);
  return true;
}

static bool go_to_page(const GrayTiffStack *stack, Cursor *cursor, int page, GrayError *error) {
  const Place mark = {page - page % stack->spacing, stack->marks[page / stack->spacing]};
  Place place = cursor->place;
  if (place.page <= mark.page || place.page > page)
    place = mark;
  while (place.page < page) {
    place.link = gray_tiff_file_next(cursor->file, place.link);
    const Kind kind =
        stack->has_others || !place.link ? select_link(cursor->file, place.link, error) : PAGE;
    if (kind == DAMAGED)
      return false;
    place.page += kind == PAGE;
  }
  cursor->place = place;
  const Kind kind = select_link(cursor->file, place.link, error);
  return kind == PAGE || (kind == OTHER && gray_tiff_file_select(cursor->file, place.link, error));
}

static uint64_t plain_bytes(const GrayTiffPage *page) {
  return page->row_bytes * page->height;
}

/* Programs that save one page of a stack often keep its description, so that is believed only
 * where no directory lies among the rows that it promises. */
static void count_pages_behind(GrayTiffStack *stack, const GrayTiffFile *file, uint64_t damaged) {
  const uint64_t start = stack->first.plain;
  const uint64_t bytes = plain_bytes(&stack->first);
  if (stack->pages != (damaged ? 2 : 1) || stack->axes.planes == 1 || !start || start > file->size)
    return;
  const uint64_t promised = stack->axes.planes;
  const uint64_t others[] = {file->directory, gray_tiff_file_next(file, stack->marks[0])};
  for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
    if (others[i] >= start && (others[i] - start) / bytes < promised)
      return;
  stack->back_to_back = true;
  stack->pages = (int)MIN(promised, (file->size - start) / bytes + 1);
}

/* A last page that is cut short does not count. */
static GrayTiming time_pages_behind(GrayTiffStack *stack, const GrayTiffFile *file) {
  const char *description = NULL;
  TIFFGetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
  stack->stamps = gray_stamp_table(description);
  const uint64_t whole = (file->size - stack->first.plain) / plain_bytes(&stack->first);
  GrayTiming timing = {};
  for (int page = 0; page < stack->pages && (uint64_t)page < whole; page++) {
    const GrayStamp stamp = stamp_of(stack, file, page);
    gray_timing_add(&timing, &stamp);
  }
  return timing;
}

static bool survey(GrayTiffStack *stack, Cursor *cursor, GrayStackFormat *format,
                   GrayError *error) {
  const GrayTiffPage *first = &stack->first;
  GrayTiffAxes *axes = &stack->axes;
  GrayTiming timing = {};
  uint64_t damaged = 0;
  if (!count_pages(stack, cursor->file, &timing, &damaged, error) ||
      !go_to_page(stack, cursor, 0, error) ||
      !gray_tiff_page_describe(cursor->file, &stack->first, error))
    return false;
  *axes = gray_tiff_axes(cursor->file, first);
  count_pages_behind(stack, cursor->file, damaged);
  const int64_t planes = (int64_t)stack->pages * first->planes;
  if (planes > GRAY_MAX_PIXELS)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "its %ld frames are too many", (long)planes);
  if (planes <= axes->run) /* any other channels are in other files */
    axes->channels = 1;
  const int64_t round = (int64_t)axes->run * axes->channels;
  *format = (GrayStackFormat){
      .width = first->width,
      .height = first->height,
      .type = first->type,
      .bits = first->bits,
      .frames = (int)(planes / round * axes->run + MIN(planes % round, axes->run)),
      .channels = axes->channels,
      .uneven = axes->channels > 1 && planes % round != 0,
      .has_series = axes->series && planes > axes->series,
      .timing = stack->back_to_back ? time_pages_behind(stack, cursor->file) : timing};
  gray_rate_from_period(axes->period, format->rate);
  return true;
}

static bool check_like_first(const GrayTiffPage *page, const GrayTiffPage *first,
                             GrayError *error) {
  if (page->width != first->width || page->height != first->height)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "it is %dx%d, and the first is %dx%d", page->width,
                     page->height, first->width, first->height);
  if (page->bits != first->bits || page->stored != first->stored)
    return gray_fail(error, GRAY_ERROR_SETTINGS,
                     "its samples of %d bits are of another type than the first's, of %d",
                     page->bits, first->bits);
  if (page->planes != first->planes)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "it has %d planes, and the first has %d",
                     page->planes, first->planes);
  return true;
}

static bool read_plane(const GrayTiffStack *stack, Cursor *cursor, int64_t number, int plane,
                       const GrayTarget *target, GrayStamp *stamp, GrayError *error) {
  GrayTiffPage page = stack->first;
  if (number >= stack->pages)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "the file ends before it");
  if (!go_to_page(stack, cursor, stack->back_to_back ? 0 : (int)number, error))
    return false;
  *stamp = stamp_of(stack, cursor->file, number);
  if (!target)
    return true;
  if (stack->back_to_back)
    page.plain += number * plain_bytes(&page);
  else if (!gray_tiff_page_describe(cursor->file, &page, error) ||
           !check_like_first(&page, &stack->first, error))
    return false;
  return gray_tiff_page_read(cursor->file, &page, plane, target, error);
}

static Cursor *take_cursor(GrayTiffStack *stack, GrayError *error) {
  pthread_mutex_lock(&stack->lock);
  Cursor *cursor = g_queue_pop_head(&stack->idle);
  pthread_mutex_unlock(&stack->lock);
  if (cursor)
    return cursor;
  const Cursor fresh = {.file = gray_tiff_file_open(stack->file, error)};
  return fresh.file ? g_memdup2(&fresh, sizeof fresh) : NULL;
}

static void put_back(GrayTiffStack *stack, Cursor *cursor) {
  pthread_mutex_lock(&stack->lock);
  if (cursor)
    g_queue_push_head(&stack->idle, cursor);
  pthread_mutex_unlock(&stack->lock);
}

static void free_cursor(void *cursor) {
  gray_tiff_file_close(((Cursor *)cursor)->file);
  g_free(cursor);
}

GrayTiffStack *gray_tiff_stack_open(int file, GrayStackFormat *format, GrayError *error) {
  GrayTiffStack *stack = g_new0(GrayTiffStack, 1);
  stack->file = file;
  pthread_mutex_init(&stack->lock, NULL);
  stack->spacing = 1;
  gray_tiff_listen();
  Cursor *cursor = take_cursor(stack, error);
  const bool done = cursor && survey(stack, cursor, format, error);
  gray_tiff_stop_listening();
  put_back(stack, cursor);
  if (!done)
    g_clear_pointer(&stack, gray_tiff_stack_close);
  return stack;
}

void gray_tiff_stack_close(GrayTiffStack *stack) {
  gray_tiff_listen();
  g_queue_clear_full(&stack->idle, free_cursor);
  gray_tiff_stop_listening();
  pthread_mutex_destroy(&stack->lock);
  g_free(stack);
}

bool gray_tiff_stack_read(GrayTiffStack *stack, int frame, int channel, const GrayTarget *target,
                          GrayStamp *stamp, GrayError *error) {
  const int run = stack->axes.run;
  const int64_t plane =
      ((int64_t)(frame / run) * stack->axes.channels + channel) * run + frame % run;
  const int64_t page = plane / stack->first.planes;
  GrayError cause = {};
  gray_tiff_listen();
  Cursor *cursor = take_cursor(stack, &cause);
  const bool done = cursor && read_plane(stack, cursor, page, (int)(plane % stack->first.planes),
                                         target, stamp, &cause);
  gray_tiff_stop_listening();
  put_back(stack, cursor);
  if (done)
    return true;
  if (stack->pages == 1 && page == 0)
    return gray_fail_from(error, &cause, "%s", cause.message);
  return gray_fail_from(error, &cause, "page %ld: %s", (long)page + 1, cause.message);
}
