/* The caps of an operation whose settings decide its output's size. Each function does nothing for
 * any other operation. */
#pragma once

#include "plugin/base.h"

/* A copy of the settings that the caps follow. Any thread may call it. */
GraySettings *gray_sizing_settings(GstGrayBase *self);

/* Gives converted caps, which it takes, the sizes of the other pad. Any thread may call it. */
GstCaps *gray_sizing_convert(GstGrayBase *self, GstPadDirection direction, GstCaps *caps);

/* A stage's `can_resize`: whether downstream takes that size. */
bool gray_sizing_is_taken(void *self, GraySize size, GrayError *error);

/* Asks for new caps if the stage has come to need them. */
void gray_sizing_follow_stage(GstGrayBase *self);

/* Reads the tag image-orientation. It takes the event, and gives the one to send on. */
GstEvent *gray_sizing_see_event(GstGrayBase *self, GstEvent *event);

void gray_sizing_clear(GstGrayBase *self);
