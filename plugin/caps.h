/* Which output caps go with which input caps. */
#pragma once

#include <gst/video/video.h>

/* Sizes are left open, so that a frame past the limits gets a message that names them. */
#define GRAY_CAPS(formats) GST_VIDEO_CAPS_MAKE(formats)
#define GRAY_16_BITS "{ GRAY16_LE, GRAY16_BE }"
#define GRAY_FORMATS "{ GRAY8, GRAY16_LE, GRAY16_BE }"

/* One row of a table, in order of preference. A NULL `input` ends it. Fields pass from one side to
 * the other, but for the format and those that `resets` lists. */
typedef struct {
  const char *input, *output;
  const char *resets; /* such as "width height" */
} GrayConversion;

#define GRAY_SIZE_FIELDS "width height pixel-aspect-ratio"

/* The rows that keep the format. */
#define GRAY_SAME_FORMAT(resets)                                                                   \
  {GRAY_CAPS("GRAY8"), GRAY_CAPS("GRAY8"), resets},                                                \
      {GRAY_CAPS("GRAY16_LE"), GRAY_CAPS("GRAY16_LE"), resets}, {                                  \
    GRAY_CAPS("GRAY16_BE"), GRAY_CAPS("GRAY16_BE"), resets                                         \
  }

typedef struct GrayConversions GrayConversions;

/* Parses a table for the life of the process. NULL is GRAY_SAME_FORMAT. */
GrayConversions *gray_conversions_new(const GrayConversion *table);

GstCaps *gray_caps_template(const GrayConversions *conversions, GstPadDirection direction);

/* Fixates `other`, which it takes. A side that it leaves open keeps the shape of `given`'s picture.
 */
GstCaps *gray_caps_fixate_size(const GstCaps *given, GstCaps *other);

/* What the other pad can have, given `caps` on the pad with `direction`. */
GstCaps *gray_caps_convert(const GrayConversions *conversions, GstPadDirection direction,
                           GstCaps *caps, GstCaps *filter);
