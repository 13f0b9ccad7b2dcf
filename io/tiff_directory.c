#include "io/tiff_directory.h"

#include <string.h>
#include <tiff.h>

static void store(uint8_t *to, uint64_t number, size_t size) {
  memcpy(to, (uint8_t *)&number + (G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof number - size : 0), size);
}

void gray_tiff_header(bool big, uint8_t bytes[GRAY_TIFF_HEADER_BYTES]) {
  store(bytes, G_BYTE_ORDER == G_BIG_ENDIAN ? TIFF_BIGENDIAN : TIFF_LITTLEENDIAN, 2);
  store(bytes + 2, big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
  store(bytes + 4, big ? gray_tiff_link_bytes(big) : 0, 2);
  store(bytes + 6, 0, 2);
}

void gray_tiff_link(bool big, uint64_t offset, uint8_t *link) {
  store(link, offset, gray_tiff_link_bytes(big));
}

/* Returns the position of the first. */
static size_t add_zeros(GByteArray *bytes, size_t count) {
  const size_t start = bytes->len;
  g_byte_array_set_size(bytes, (guint)(start + count));
  if (count)
    memset(bytes->data + start, 0, count);
  return start;
}

typedef struct {
  int tag;
  TIFFDataType type;
  size_t count; /* 0 leaves the tag out */
  const uint64_t *numbers;
  const char *text;
} Entry;

static Entry text_entry(int tag, const char *text) {
  return (Entry){tag, TIFF_ASCII, text ? strlen(text) + 1 : 0, .text = text};
}

/* Fills the entry at `at`. Values that do not fit in it are appended. */
static void put_entry(GByteArray *bytes, uint64_t base, size_t at, size_t word, Entry entry) {
  const size_t size = entry.text                 ? 1
                      : entry.type == TIFF_SHORT ? 2
                      : entry.type == TIFF_LONG8 ? 8
                                                 : 4;
  const size_t count = entry.count * (entry.type == TIFF_RATIONAL ? 2 : 1);
  size_t values = at + 4 + word;
  store(bytes->data + at, (uint64_t)entry.tag, 2);
  store(bytes->data + at + 2, entry.type, 2);
  store(bytes->data + at + 4, entry.count, word);
  if (count * size > word) {
    store(bytes->data + values, base + bytes->len, word);
    values = add_zeros(bytes, gray_round_up(count * size, 2));
  }
  for (size_t i = 0; i < count; i++)
    store(bytes->data + values + i * size, entry.text ? (uint8_t)entry.text[i] : entry.numbers[i],
          size);
}

#define NUMBER(tag, type, number)                                                                  \
  {                                                                                                \
    tag, type, 1, (uint64_t[]) {                                                                   \
      (uint64_t)(number)                                                                           \
    }                                                                                              \
  }

GrayTiffPlace gray_tiff_directory_append(GByteArray *bytes, uint64_t base, bool big,
                                         const GrayTiffDirectory *directory) {
  const GrayPlane *format = directory->format;
  const size_t strips = (size_t)gray_div_up(format->height, directory->strip_rows);
  const TIFFDataType wide = big ? TIFF_LONG8 : TIFF_LONG;
  const uint64_t one[] = {1, 1};
  const Entry entries[] = {
      NUMBER(TIFFTAG_IMAGEWIDTH, TIFF_LONG, format->width),
      NUMBER(TIFFTAG_IMAGELENGTH, TIFF_LONG, format->height),
      NUMBER(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, gray_depth(format)),
      NUMBER(TIFFTAG_COMPRESSION, TIFF_SHORT, directory->compression),
      NUMBER(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MINISBLACK),
      text_entry(TIFFTAG_IMAGEDESCRIPTION, directory->description),
      {TIFFTAG_STRIPOFFSETS, wide, strips, directory->offsets},
      NUMBER(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1),
      NUMBER(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, directory->strip_rows),
      {TIFFTAG_STRIPBYTECOUNTS, wide, strips, directory->sizes},
      {TIFFTAG_XRESOLUTION, TIFF_RATIONAL, 1, one},
      {TIFFTAG_YRESOLUTION, TIFF_RATIONAL, 1, one},
      text_entry(TIFFTAG_PAGENAME, directory->name),
      NUMBER(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, RESUNIT_NONE),
  };
  const size_t count = G_N_ELEMENTS(entries) - !directory->description;
  const size_t word = gray_tiff_link_bytes(big);
  const size_t count_size = big ? 8 : 2;
  const size_t entry_size = 4 + 2 * word;
  const size_t to_link = count_size + count * entry_size;
  const uint64_t link = gray_round_up(base + bytes->len + to_link, word);
  add_zeros(bytes, link + word - base - bytes->len);

  size_t at = link - to_link - base;
  store(bytes->data + at, count, count_size);
  at += count_size;
  for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
    if (!entries[i].count)
      continue;
    put_entry(bytes, base, at, word, entries[i]);
    at += entry_size;
  }
  return (GrayTiffPlace){link - to_link, link};
}
