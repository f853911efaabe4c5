#include "sinks/profile/preloader.h"

#include "symbols/locked.h"

struct queue {
	struct pm_job job;
	struct pm_preloader *preloader;
	bool is_posted; /* until the job has found the queue empty */
	PM_VECTOR(struct pm_site) sites;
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

static bool take_site(struct queue *queue, struct pm_site *site)
{
	PM_LOCKED(&queue->preloader->lock);

	queue->is_posted = queue->sites.count;
	if (queue->is_posted)
		*site = queue->sites.items[--queue->sites.count];
	return queue->is_posted;
}

/* A failure is left for the merge, which makes the same call, to report. */
static void empty_queue(struct pm_job *job, PM_UNUSED unsigned worker)
{
	struct queue *queue = PM_CONTAINER_OF(job, struct queue, job);
	struct pm_site_names names;

	for (struct pm_site site; take_site(queue, &site);)
		pm_site_names_find(&site, queue->preloader->details, &names);
}

static struct pm_error *add_site(struct pm_preloader *preloader, const struct pm_site *site)
{
	union pm_table_value *slot = pm_table_add(&preloader->queues, site->binary->index);

	PM_TRY_ALLOC(slot && (slot->pointer || (slot->pointer = calloc(1, sizeof(struct queue)))));
	struct queue *queue = slot->pointer;
	PM_TRY_ALLOC(pm_vector_push(&queue->sites, *site));
	if (!queue->preloader) {
		queue->preloader = preloader;
		queue->job.run = empty_queue;
	}
	if (!queue->is_posted)
		pm_pool_post(preloader->pool, &queue->job);
	queue->is_posted = true;
	return NULL;
}

struct pm_error *pm_preloader_add(struct pm_preloader *preloader, const struct pm_tally_site *sites,
				  size_t count)
{
	PM_LOCKED(&preloader->lock);

	for (size_t i = 0; i < count; i++) {
		if (sites[i].frame.site.binary)
			PM_TRY(add_site(preloader, &sites[i].frame.site));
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
	struct pm_table_entry *entry;

	for (size_t position = 0; (entry = pm_table_next(&preloader->queues, &position));) {
		struct queue *queue = entry->value.pointer;

		if (queue)
			pm_vector_free(&queue->sites);
		free(queue);
	}
	pm_table_free(&preloader->queues);
}
