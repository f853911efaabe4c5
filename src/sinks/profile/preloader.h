/* Loads each binary in the background once a sample is in it, so that the merge finds it ready. */
#pragma once

#include <pthread.h>

#include "sinks/profile/tally.h"

struct pm_preloader {
	struct pm_pool *pool;
	unsigned details;
	pthread_mutex_t lock;
	struct pm_table jobs; /* by the index of the binary */
	struct pm_arena arena;
};

void pm_preloader_init(struct pm_preloader *preloader, struct pm_pool *pool, unsigned details);

/* The pool must have run every job. */
void pm_preloader_free(struct pm_preloader *preloader);

/* From any worker. */
struct pm_error *pm_preloader_add(struct pm_preloader *preloader,
				  const struct pm_tally_site *const *sites, size_t count);

struct pm_site_names {
	const struct pm_location *location;
	const struct pm_source *source; /* NULL unless inlines or lines are wanted */
};

/* The look-up itself, which the symbols layer remembers. False means no memory. */
bool pm_site_names_find(const struct pm_site *site, unsigned details, struct pm_site_names *names);
