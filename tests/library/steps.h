/* Random steps, made from the operations' own tables, so that a new operation or parameter is
 * tried without being listed. */
#pragma once

#include "core/operation.h"

/* Whether it can run by itself on the target being tested. */
bool runs_alone(const GrayOperation *operation);

bool gives_gray(const GrayOperation *operation);
bool can_read_kept(const GrayOperation *operation);

/* The element's name and some properties, which need not suit each other. It names no file,
 * and skips no frame. */
char *random_step(const GrayOperation *operation);

/* One to `most` steps that can run on 8 and 16 bits, joined by "!". Each has "@" for its backend.
 * One that can read a kept frame may come with two more, which keep a frame and then change it. */
char *random_chain(int most);
