#include "sinks/profile/preloader.h"

#include "base/locked.h"

struct load {
	struct pm_job job;
	struct pm_site site;
	unsigned details;
};

bool pm_site_names_find(const struct pm_site *site, unsigned details, struct pm_site_names *names)
{
	*names = (struct pm_site_names){.location = pm_site_locate(site)};
	if (!names->location || !(details & (PM_PROFILE_LINES | PM_PROFILE_INLINES)))
		return names->location;
	names->source = details & PM_PROFILE_LINES ? pm_location_source(names->location)
						   : pm_location_inlines(names->location);
	return names->source;
}

/* A failure is left for the merge, which makes the same call, to report. */
static void run_load(struct pm_job *job, PM_UNUSED unsigned worker)
{
	const struct load *load = PM_CONTAINER_OF(job, struct load, job);

	pm_site_names_find(&load->site, load->details, &(struct pm_site_names){0});
}

static struct pm_error *add_site(struct pm_preloader *preloader, const struct pm_site *site)
{
	union pm_table_value *known = pm_table_add(&preloader->jobs, site->binary->index);

	PM_TRY_ALLOC(known);
	if (known->pointer)
		return NULL;

	struct load *load = known->pointer = pm_arena_alloc(&preloader->arena, sizeof(*load));

	PM_TRY_ALLOC(load);
	*load = (struct load){{.run = run_load}, *site, preloader->details};
	pm_pool_post(preloader->pool, &load->job);
	return NULL;
}

struct pm_error *pm_preloader_add(struct pm_preloader *preloader,
				  const struct pm_tally_site *const *sites, size_t count)
{
	PM_LOCKED(&preloader->lock);

	for (size_t i = 0; i < count; i++) {
		if (sites[i]->frame.site.binary)
			PM_TRY(add_site(preloader, &sites[i]->frame.site));
	}
	return NULL;
}

void pm_preloader_init(struct pm_preloader *preloader, struct pm_pool *pool, unsigned details)
{
	*preloader = (struct pm_preloader){
		.pool = pool, .details = details, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void pm_preloader_free(struct pm_preloader *preloader)
{
	pm_table_free(&preloader->jobs);
	pm_arena_free(&preloader->arena);
}
