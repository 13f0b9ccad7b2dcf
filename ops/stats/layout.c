#include "ops/stats/layout.h"

#include <glib.h>

enum { MOST_TILES = 1 << 20, MOST_COUNTERS = 1 << 24 };

/* The grid that a region is cut along, in pixels. */
typedef struct {
  int left, width, height;
  int across, down;
} Grid;

static Grid grid_of(GrayBox box, const GrayPlane *frame) {
  const int column_width = GRAY_COLUMN_BYTES / gray_pixel_bytes(frame);
  const int first = box.left / column_width;
  const int columns = gray_div_up(box.right, column_width) - first;
  const int each = gray_div_up(columns, gray_div_up(columns, GRAY_TILE_COLUMNS));
  const int height = GRAY_TILE_COLUMNS / each * (GRAY_COLUMN_PIXELS / column_width);
  return (Grid){first * column_width, each * column_width, height, gray_div_up(columns, each),
                gray_div_up(box.bottom - box.top, height)};
}

static void cut(const GrayStatsArea *region, Grid grid, GrayStatsArea *tiles) {
  const GrayBox box = region->box;
  for (int top = box.top; top < box.bottom; top += grid.height)
    for (int x = grid.left; x < box.right; x += grid.width) {
      const int left = MAX(x, box.left);
      *tiles++ = (GrayStatsArea){
          {left, top, MIN(x + grid.width, box.right), MIN(top + grid.height, box.bottom)},
          region->first_bin,
          region->first_column + left - box.left,
          region->first_row + top - box.top};
    }
}

bool gray_stats_lay_out(GrayStatsLayout *layout, const GrayPlane *frame, const GrayBox *boxes,
                        int count, int bins, bool profiles, GrayError *error) {
  layout->regions = g_new(GrayStatsArea, count);
  layout->first_tiles = g_new0(int, count + 1);
  layout->region_count = count;
  for (int i = 0; i < count; i++) {
    const GrayBox box = boxes[i];
    if (box.right > frame->width || box.bottom > frame->height)
      return gray_fail(error, GRAY_ERROR_SETTINGS,
                       "regions has %d,%d,%d,%d (x,y,width,height), which reaches outside the "
                       "%dx%d frame",
                       box.left, box.top, box.right - box.left, box.bottom - box.top, frame->width,
                       frame->height);
    const int first_column = layout->counters + bins;
    const int first_row = first_column + profiles * (box.right - box.left);
    layout->regions[i] = (GrayStatsArea){box, layout->counters, first_column, first_row};
    layout->counters = first_row + profiles * (box.bottom - box.top);
    if (layout->counters > MOST_COUNTERS)
      return gray_fail(error, GRAY_ERROR_SETTINGS,
                       "the histograms and profiles of %d regions would have over %d numbers a "
                       "frame: give fewer regions%s",
                       count, MOST_COUNTERS, bins ? " or bins" : "");
    const Grid grid = grid_of(box, frame);
    layout->first_tiles[i + 1] = layout->first_tiles[i] + grid.across * grid.down;
    if (layout->first_tiles[i + 1] > MOST_TILES)
      return gray_fail(error, GRAY_ERROR_SETTINGS,
                       "the %d regions have too many pixels between them: give at most %d of these",
                       count, i);
  }
  const size_t bytes = sizeof(GrayStatsArea) * (size_t)gray_stats_tile_count(layout);
  GrayStatsArea *tiles = g_try_malloc(bytes);
  if (!tiles)
    return gray_fail(error, GRAY_ERROR_MEMORY, "out of host memory for %d regions", count);
  for (int i = 0; i < count; i++)
    cut(&layout->regions[i], grid_of(boxes[i], frame), tiles + layout->first_tiles[i]);
  layout->tiles = gray_table_new(tiles, bytes);
  return true;
}

void gray_stats_layout_clear(GrayStatsLayout *layout) {
  g_free(layout->regions);
  g_free(layout->first_tiles);
  gray_table_clear(&layout->tiles);
}
