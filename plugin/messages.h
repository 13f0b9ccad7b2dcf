/* Results as bus messages. The bus has no limit of its own, so those that are unread are bounded.
 */
#pragma once

#include "core/stage.h"

#include <gst/base/gstbasetransform.h>

/* Reference counted, since messages outlive their element. */
typedef struct GrayUnread GrayUnread;

GrayUnread *gray_unread_new(void);
void gray_unread_unref(GrayUnread *unread);

/* Making a long list's values and metas takes longer than finding the list on a device. So call
 * this between queueing the job and asking for its results: it makes blank ones while the device
 * works. `buffer` must then get gray_buffer_add_regions, or be dropped. */
void gray_draft_results(GrayUnread *unread, const GrayStage *stage, GstBuffer *buffer);

void gray_post_results(GstBaseTransform *element, GrayUnread *unread, const GrayStage *stage,
                       GstClockTime timestamp);
