#include "io/new_file.h"
#include "io/picture.h"
#include "io/tiff_messages.h"

#include <errno.h>
#include <tiffio.h>
#include <unistd.h>

static bool write_page(TIFF *tiff, const GrayPicture *picture) {
  bool written = TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, picture->width) &&
                 TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, picture->height) &&
                 TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) &&
                 TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 32) &&
                 TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP) &&
                 TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) &&
                 TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
                 TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 1.0) &&
                 TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 1.0) &&
                 TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE) &&
                 TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 16);
  for (int y = 0; written && y < picture->height; y++)
    written = TIFFWriteScanline(tiff, picture->samples + (size_t)y * picture->width, y, 0) > 0;
  return written && TIFFFlush(tiff);
}

static bool write_file(const GrayNewFile *file, const GrayPicture *picture, GrayError *error) {
  gray_tiff_listen();
  errno = 0;
  TIFF *tiff = TIFFFdOpen(file->file, file->path, "w");
  const bool written = (tiff && write_page(tiff, picture) && fsync(file->file) == 0) ||
                       gray_new_file_fail(file->path, errno ? errno : EIO, error);
  if (tiff)
    TIFFCleanup(tiff); /* leaves the file open */
  gray_tiff_stop_listening();
  return written;
}

bool gray_picture_save(const GrayPicture *picture, const char *path, GrayError *error) {
  GrayNewFile file = {};
  const bool saved = gray_new_file_open(&file, path, error) && write_file(&file, picture, error) &&
                     gray_new_file_publish(&file, false, error);
  return gray_new_file_close(&file, error) && saved;
}
