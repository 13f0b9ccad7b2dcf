/* An uncompressed stack in ImageJ's layout, the only one that it reads past 4 GiB:
 *
 *   while recording   | head | frame | frame | ...   room   | stamps |
 *   finished          | head | frame | frame | ... | stamps | directories, if below 4 GiB |
 *
 * The head is the header and first directory, whose description counts the frames and points to the
 * stamps. It lies in one page of memory, so a kill cannot tear a write of it, and it only ever
 * speaks of bytes that are there. The stamps move on ahead before a frame would reach them. */
#include "io/record_formats.h"
#include "io/tiff_directory.h"

#include <tiff.h>

enum {
  HEAD_BYTES = 4096,
  ROOM = 32, /* times the stamps' size, so that moving them adds 3% to what is written */
  BATCH = 256,
  MOST_DIRECTORY_BYTES = 256 + GRAY_STAMP_BYTES,
};

static GrayTiffPlace append_directory(GByteArray *bytes, uint64_t base, const GrayRecordFile *file,
                                      uint64_t frame, const char *stamp, const char *description) {
  const uint64_t size = gray_plane_bytes(&file->format);
  const uint64_t offset = HEAD_BYTES + frame * size;
  return gray_tiff_directory_append(bytes, base, false,
                                    &(GrayTiffDirectory){.format = &file->format,
                                                         .compression = COMPRESSION_NONE,
                                                         .strip_rows = file->format.height,
                                                         .offsets = &offset,
                                                         .sizes = &size,
                                                         .name = stamp,
                                                         .description = description});
}

static char *describe(const GrayRecordFile *file, uint64_t frames) {
  GString *text = g_string_new("ImageJ=1.11a\n");
  g_string_append_printf(text, "images=%" G_GUINT64_FORMAT "\nframes=%" G_GUINT64_FORMAT "\n",
                         frames, frames);
  const int *rate = file->first_stamp.rate;
  char number[G_ASCII_DTOSTR_BUF_SIZE];
  if (rate[0] > 0)
    g_string_append_printf(text, "finterval=%s\n",
                           g_ascii_dtostr(number, sizeof number, (double)rate[1] / rate[0]));
  if (file->table)
    g_string_append_printf(text, GRAY_STAMP_TABLE_KEY "=%" G_GUINT64_FORMAT "\n", file->table);
  return g_string_free(text, FALSE);
}

static bool write_head(const GrayRecordFile *file, uint64_t frames, uint64_t second_directory,
                       GrayError *error) {
  g_autofree char *description = describe(file, frames);
  char stamp[GRAY_STAMP_BYTES];
  gray_stamp_format(&file->first_stamp, stamp);
  g_autoptr(GByteArray) bytes =
      g_byte_array_set_size(g_byte_array_sized_new(HEAD_BYTES), GRAY_TIFF_HEADER_BYTES);
  gray_tiff_header(false, bytes->data);
  const GrayTiffPlace place = append_directory(bytes, 0, file, 0, stamp, description);
  gray_tiff_link(false, place.directory, bytes->data + gray_tiff_link_bytes(false));
  gray_tiff_link(false, second_directory, bytes->data + place.link);
  return gray_new_file_write(&file->file, 0, bytes->data, bytes->len, error);
}

static uint64_t table_bytes(const GrayRecordFile *file) {
  return file->frames * GRAY_STAMP_BYTES;
}

/* The two places must not overlap. */
static bool move_table(GrayRecordFile *file, uint64_t to, GrayError *error) {
  char stamps[BATCH * GRAY_STAMP_BYTES];
  for (uint64_t done = 0; done < table_bytes(file); done += sizeof stamps) {
    const size_t count = MIN(sizeof stamps, table_bytes(file) - done);
    if (!gray_new_file_read(&file->file, file->table + done, stamps, count, error) ||
        !gray_new_file_write(&file->file, to + done, stamps, count, error))
      return false;
  }
  file->table = to;
  return !file->frames || write_head(file, file->frames, 0, error);
}

static bool add(GrayRecordFile *file, const GrayPlane *frame, const char *stamp, GrayError *error) {
  const size_t size = gray_plane_bytes(frame);
  const uint64_t start = HEAD_BYTES + file->frames * size;
  const uint64_t end = start + size;
  if ((end > file->table && !move_table(file, end + ROOM * table_bytes(file), error)) ||
      !gray_new_file_write(&file->file, start, frame->data, size, error) ||
      !gray_new_file_write(&file->file, file->table + table_bytes(file), stamp, GRAY_STAMP_BYTES,
                           error) ||
      !write_head(file, file->frames + 1, 0, error))
    return false;
  file->end = end;
  return true;
}

/* Gives every frame after the first its directory, for readers that do not know the layout. */
static bool write_directories(const GrayRecordFile *file, uint64_t base, GrayError *error) {
  g_autoptr(GByteArray) bytes = g_byte_array_new();
  char stamps[BATCH][GRAY_STAMP_BYTES];
  uint64_t second = 0;
  uint64_t link = 0;
  for (uint64_t frame = 1; frame < file->frames; frame++) {
    const size_t slot = (frame - 1) % BATCH;
    if (slot == 0 &&
        !gray_new_file_read(&file->file, file->table + frame * GRAY_STAMP_BYTES, stamps,
                            MIN(BATCH, file->frames - frame) * GRAY_STAMP_BYTES, error))
      return false;
    stamps[slot][GRAY_STAMP_BYTES - 1] = '\0';
    const GrayTiffPlace place = append_directory(bytes, base, file, frame, stamps[slot], NULL);
    if (link)
      gray_tiff_link(false, place.directory, bytes->data + (link - base));
    else
      second = place.directory;
    link = place.link;
    if (slot < BATCH - 1)
      continue;
    const guint settled = (guint)(link - base); /* the last link is still to be filled */
    if (!gray_new_file_write(&file->file, base, bytes->data, settled, error))
      return false;
    g_byte_array_remove_range(bytes, 0, settled);
    base = link;
  }
  return gray_new_file_write(&file->file, base, bytes->data, bytes->len, error) &&
         write_head(file, file->frames, second, error);
}

static bool finish(GrayRecordFile *file, GrayError *error) {
  if (file->frames == 1) {
    file->table = 0;
    return write_head(file, 1, 0, error) && gray_new_file_cut(&file->file, file->end, error);
  }
  if (file->end + table_bytes(file) <= file->table && !move_table(file, file->end, error))
    return false;
  const uint64_t end = file->table + table_bytes(file);
  return gray_new_file_cut(&file->file, end, error) &&
         (end + file->frames * MOST_DIRECTORY_BYTES > UINT32_MAX ||
          write_directories(file, end, error));
}

const GrayRecordFormat gray_plain_tiff = {add, finish};
