/* Text that a pool's threads make in parts, written in order. Each holds only a little of it. */
#pragma once

#include "base/buffer.h"
#include "base/monitor.h"
#include "base/output.h"
#include "base/parallel.h"

struct pm_text_part {
	struct pm_part items;
	struct pm_buffer *text;
	struct pm_text_loop *loop;
};

struct pm_parallel_text {
	struct pm_pool *pool;
	struct pm_output *output;
	const struct pm_monitor *monitor; /* it may cancel before each write */
	size_t count, part_size;	  /* as for pm_parallel_for() */
	struct pm_error *(*put)(void *context, struct pm_text_part *part);
	void *context;
};

struct pm_error *pm_parallel_text_write(const struct pm_parallel_text *options);

/* For `put` to call now and then. If the text is long, it waits for its turn and is written. */
struct pm_error *pm_text_part_spill(struct pm_text_part *part);
