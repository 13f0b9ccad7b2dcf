#include "core/workers.h"
#include "io/numbered.h"
#include "io/record_formats.h"

#include <string.h>
#include <tiffio.h>
#include <unistd.h>

struct GrayRecord {
  GrayNumbered names;
  const GrayRecordFormat *format;
  bool overwrite;
  int64_t first, next; /* the numbers of files */
  GrayRecordFile file;
  char *packed; /* for frames that have padding or the other byte order */
  size_t packed_size;
};

static const GrayRecordFormat *choose_format(const GrayRecordSettings *settings, GrayError *error) {
  g_autofree char *name = g_ascii_strdown(settings->location, -1);
  const bool is_png = g_str_has_suffix(name, ".png");
  const bool is_zstd = settings->compression == GRAY_COMPRESSION_ZSTD;
  if (!is_png && !g_str_has_suffix(name, ".tif") && !g_str_has_suffix(name, ".tiff"))
    gray_fail(error, GRAY_ERROR_SETTINGS, "location=\"%s\" must end in .tif, .tiff or .png",
              settings->location);
  else if (is_zstd && (is_png || !TIFFIsCODECConfigured(COMPRESSION_ZSTD)))
    gray_fail(error, GRAY_ERROR_SETTINGS, "%s has no compression=zstd: use deflate",
              is_png ? "PNG" : "this system's libtiff");
  else
    return is_png ? &gray_png : settings->compression ? &gray_compressed_tiff : &gray_plain_tiff;
  return NULL;
}

/* A file that is in the way, or a folder that is missing, should not be found by a camera's frame.
 */
static bool check_place(const GrayRecord *record, GrayError *error) {
  if (record->first && !record->names.after)
    return gray_fail(error, GRAY_ERROR_SETTINGS, "index numbers files, but location has no %%d");
  g_autofree char *first = gray_numbered_name(&record->names, record->first);
  GrayNewFile trial = {};
  if (!gray_new_file_open(&trial, first, error) || !gray_new_file_close(&trial, error))
    return false;
  g_autofree char *old =
      record->overwrite ? NULL : gray_numbered_find(&record->names, record->first);
  return !old ||
         gray_fail(error, GRAY_ERROR_SETTINGS,
                   "\"%s\" exists already: choose another location, or set overwrite=true", old);
}

static void free_record(GrayRecord *record) {
  gray_numbered_clear(&record->names);
  g_free(record->file.strips);
  g_free(record->packed);
  g_free(record);
}

GrayRecord *gray_record_start(const GrayRecordSettings *settings, GrayError *error) {
  if (!settings->location || !*settings->location) {
    gray_fail(error, GRAY_ERROR_SETTINGS, "location is not set: name a .tif or .png file");
    return NULL;
  }
  const int threads = settings->threads ? settings->threads : (int)g_get_num_processors();
  GrayRecord *record = g_new(GrayRecord, 1);
  *record = (GrayRecord){
      .format = choose_format(settings, error),
      .overwrite = settings->overwrite,
      .first = settings->index,
      .next = settings->index,
      .file = {.compression = settings->compression, .threads = MIN(threads, GRAY_MAX_THREADS)}};
  if (record->format && gray_numbered_parse(settings->location, &record->names, error) &&
      check_place(record, error))
    return record;
  free_record(record);
  return NULL;
}

static bool pack(GrayRecord *record, GrayPlane *frame, GrayError *error) {
  const size_t row_bytes = gray_row_bytes(frame);
  const bool swaps = frame->swapped && frame->type != GRAY_U8;
  if (!swaps && frame->stride == (ptrdiff_t)row_bytes)
    return true;
  const size_t size = gray_plane_bytes(frame);
  if (record->packed_size < size) {
    g_free(record->packed);
    record->packed = g_try_malloc(size);
    record->packed_size = record->packed ? size : 0;
  }
  if (!record->packed)
    return gray_fail(error, GRAY_ERROR_MEMORY, "out of host memory for a frame of %zu bytes", size);
  for (int y = 0; y < frame->height; y++) {
    void *row = memcpy(record->packed + (size_t)y * row_bytes, gray_row(frame, y), row_bytes);
    if (swaps)
      TIFFSwabArrayOfShort(row, frame->width);
  }
  *frame =
      gray_plane(record->packed, (ptrdiff_t)row_bytes, frame->width, frame->height, frame->type);
  return true;
}

static bool open_file(GrayRecord *record, const GrayPlane *frame, const GrayStamp *stamp,
                      GrayError *error) {
  GrayRecordFile *file = &record->file;
  file->format = gray_plane(NULL, 0, frame->width, frame->height, frame->type);
  file->first_stamp = *stamp;
  file->frames = file->end = file->table = 0;
  g_autofree char *name = gray_numbered_name(&record->names, record->next++);
  return gray_new_file_open(&file->file, name, error);
}

static bool close_file(GrayRecord *record, GrayError *error) {
  GrayRecordFile *file = &record->file;
  const bool finished = !file->file.path || !file->frames || record->format->finish(file, error);
  return gray_new_file_close(&file->file, error) && finished;
}

static bool check_format(const GrayRecordFile *file, const GrayPlane *frame, GrayError *error) {
  const GrayPlane *first = &file->format;
  return (gray_same_size(first, frame) && first->type == frame->type) ||
         gray_fail(error, GRAY_ERROR_INPUT,
                   "\"%s\" has %" G_GUINT64_FORMAT " frames of %dx%d and %d bits, so one of %dx%d "
                   "and %d bits cannot follow: put %%05d in its name for a file for each frame",
                   file->file.path, file->frames, first->width, first->height, gray_depth(first),
                   frame->width, frame->height, gray_depth(frame));
}

bool gray_record_add(GrayRecord *record, const GrayPlane *frame, const GrayStamp *stamp,
                     GrayError *error) {
  GrayRecordFile *file = &record->file;
  GrayPlane packed = *frame;
  char text[GRAY_STAMP_BYTES];
  gray_stamp_format(stamp, text);
  if (!(file->file.path ? check_format(file, frame, error)
                        : open_file(record, frame, stamp, error)) ||
      !pack(record, &packed, error) || !record->format->add(file, &packed, text, error))
    return false;
  file->frames++;
  return gray_new_file_publish(&file->file, record->overwrite, error) &&
         (!record->names.after || close_file(record, error));
}

static void find_warning(const GrayRecord *record, GrayError *warning) {
  const bool is_empty = record->next == record->first;
  g_autofree char *first = gray_numbered_name(&record->names, record->first);
  g_autofree char *older = record->names.after && record->overwrite
                               ? gray_numbered_find(&record->names, record->next)
                               : NULL;
  if (is_empty)
    gray_fail(warning, GRAY_ERROR_INPUT, "no frame came, so \"%s\" was not written", first);
  else if (older)
    gray_fail(warning, GRAY_ERROR_SETTINGS,
              "\"%s\" and any files after it are left from an earlier, longer recording", older);
  else if (record->file.big)
    gray_fail(warning, GRAY_ERROR_SETTINGS,
              "\"%s\" is compressed and past 4 GiB, so it is a BigTIFF, for which ImageJ needs "
              "Bio-Formats",
              first);
}

bool gray_record_finish(GrayRecord *record, GrayError *warning, GrayError *error) {
  const bool closed = close_file(record, error);
  find_warning(record, warning);
  free_record(record);
  return closed;
}
