/* A directory is a count, that many entries, and the offset of the next directory. An entry is a
 * tag (2 bytes), a type (2), a count (a word), and a word with the values or, if they do not fit,
 * their offset. A word has 4 bytes and the first count 2; in a BigTIFF both have 8. */
#include "io/tiff_file.h"

#include "io/tiff_messages.h"

#include <errno.h>
#include <glib.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

static int word_of(const GrayTiffFile *file) {
  return file->big ? 8 : 4;
}

static size_t read_at(int file, uint64_t offset, void *bytes, size_t count) {
  size_t done = 0;
  for (ssize_t got = 1; got > 0 && done < count; done += MAX(got, 0)) /* Linux stops at 2 GiB */
    got = pread(file, (char *)bytes + done, count - done, (off_t)(offset + done));
  return done;
}

/* 0 where the file ends. */
static uint64_t number_at(const GrayTiffFile *file, uint64_t offset, int size) {
  uint8_t bytes[8];
  if (read_at(file->file, offset, bytes, size) != (size_t)size)
    return 0;
  uint64_t number = 0;
  for (int i = 0; i < size; i++)
    number = number << 8 | bytes[file->big_endian ? i : size - 1 - i];
  return number;
}

/* The header's second word is the offset of the first directory. libtiff is shown the selected one
 * there. Its own ways to another directory would list all of the file's, 140 bytes each, or before
 * 4.5 stop at 65535. */
static tmsize_t on_read(thandle_t handle, void *bytes, tmsize_t count) {
  GrayTiffFile *file = handle;
  const size_t done = read_at(file->file, file->position, bytes, count);
  const int word = word_of(file);
  for (int i = 0; i < word; i++) {
    const uint64_t at = word + (file->big_endian ? word - 1 - i : i);
    if (at >= file->position && at - file->position < done)
      ((uint8_t *)bytes)[at - file->position] = file->directory >> 8 * i;
  }
  file->position += done;
  return (tmsize_t)done;
}

static tmsize_t on_write(thandle_t handle, void *bytes, tmsize_t count) {
  return -1;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
  GrayTiffFile *file = handle;
  file->position = offset + (whence == SEEK_CUR   ? file->position
                             : whence == SEEK_END ? file->size
                                                  : 0);
  return file->position;
}

static int on_close(thandle_t handle) {
  return 0;
}

static toff_t on_size(thandle_t handle) {
  return ((GrayTiffFile *)handle)->size;
}

GrayTiffFile *gray_tiff_file_open(int descriptor, GrayError *error) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) {
    gray_fail(error, GRAY_ERROR_SETTINGS, "%s", g_strerror(errno));
    return NULL;
  }
  GrayTiffFile *file = g_new(GrayTiffFile, 1);
  *file = (GrayTiffFile){.file = descriptor, .size = status.st_size};
  file->big_endian = number_at(file, 0, 2) == TIFF_BIGENDIAN;
  file->big = number_at(file, 2, 2) == TIFF_VERSION_BIG;
  file->first = number_at(file, word_of(file), word_of(file));
  return file;
}

void gray_tiff_file_close(GrayTiffFile *file) {
  g_clear_pointer(&file->tiff, TIFFClose);
  g_clear_pointer(&file->inflater, libdeflate_free_decompressor);
  g_free(file->stored);
  g_free(file);
}

bool gray_tiff_file_fail(GrayError *error) {
  return gray_fail(error, GRAY_ERROR_SETTINGS, "the TIFF data is damaged or unsupported: %s",
                   gray_tiff_message());
}

bool gray_tiff_file_read(const GrayTiffFile *file, uint64_t offset, void *bytes, size_t count,
                         GrayError *error) {
  errno = 0;
  if (read_at(file->file, offset, bytes, count) == count)
    return true;
  return gray_fail(error, GRAY_ERROR_SETTINGS, "the TIFF data is damaged: %s",
                   errno ? g_strerror(errno) : "it is cut short");
}

bool gray_tiff_file_select(GrayTiffFile *file, uint64_t directory, GrayError *error) {
  if (file->tiff && directory == file->directory)
    return true;
  g_clear_pointer(&file->tiff, TIFFClose);
  file->directory = directory;
  file->position = 0;
  /* m: no mapping, which would grow with the file and crash if it shrank. c: strips as stored. */
  file->tiff = TIFFClientOpen("file", "rmc", file, on_read, on_write, on_seek, on_close, on_size,
                              NULL, NULL);
  return file->tiff || gray_tiff_file_fail(error);
}

typedef struct {
  uint64_t first, count;
  int word, size;
} Entries;

static Entries entries_of(const GrayTiffFile *file, uint64_t directory) {
  const int count_size = file->big ? 8 : 2;
  return (Entries){.first = directory + count_size,
                   .count = number_at(file, directory, count_size),
                   .word = word_of(file),
                   .size = file->big ? 20 : 12};
}

uint64_t gray_tiff_file_next(const GrayTiffFile *file, uint64_t directory) {
  const Entries entries = entries_of(file, directory);
  return number_at(file, entries.first + entries.count * entries.size, entries.word);
}

GrayTiffArray gray_tiff_file_array(const GrayTiffFile *file, int tag) {
  const Entries entries = entries_of(file, file->directory);
  for (uint64_t i = 0; i < MIN(entries.count, UINT16_MAX); i++) {
    const uint64_t entry = entries.first + i * entries.size;
    if (number_at(file, entry, 2) != (uint64_t)tag)
      continue;
    GrayTiffArray array = {.count = number_at(file, entry + 4, entries.word),
                           .offset = entry + 4 + entries.word,
                           .size = TIFFDataWidth((TIFFDataType)number_at(file, entry + 2, 2))};
    if (array.count * array.size > (uint64_t)entries.word)
      array.offset = number_at(file, array.offset, entries.word);
    return array;
  }
  return (GrayTiffArray){};
}

uint64_t gray_tiff_file_item(const GrayTiffFile *file, GrayTiffArray array, uint64_t index) {
  return index < array.count ? number_at(file, array.offset + index * array.size, array.size) : 0;
}
