/* Makes the profile's threads from their keys. */
#include "sinks/profile/builder.h"

struct lister {
	const struct pm_profile_builder *builder;
	struct pm_distinct comms, labels;
	const char **kept_comms; /* by class */
};

static void free_lister(struct lister *lister)
{
	pm_distinct_free(&lister->comms);
	pm_distinct_free(&lister->labels);
	free(lister->kept_comms);
}

static const char *comm_of(const struct lister *lister, size_t thread)
{
	return (const char *)lister->builder->thread_keys.items[thread].data +
	       sizeof(struct pm_thread_key);
}

/* NULL if it has none. */
static const char *label_of(const struct lister *lister, size_t thread)
{
	struct pm_bytes key = lister->builder->thread_keys.items[thread];
	const char *end_of_comm = strchr(comm_of(lister, thread), '\0');

	return end_of_comm < (const char *)key.data + key.size ? end_of_comm + 1 : NULL;
}

static struct pm_bytes comm_key(const void *lister, size_t thread,
				PM_UNUSED struct pm_key_room *room)
{
	return pm_bytes_of(comm_of(lister, thread));
}

/* With its NUL, so that an empty label differs from none. */
static struct pm_bytes label_key(const void *lister, size_t thread,
				 PM_UNUSED struct pm_key_room *room)
{
	const char *label = label_of(lister, thread);

	return (struct pm_bytes){(const uint8_t *)label, label ? strlen(label) + 1 : 0};
}

static struct pm_error *fill_threads(void *context, struct pm_part part)
{
	const struct lister *lister = context;

	for (size_t i = part.start; i < part.end; i++) {
		const struct pm_thread_key *key =
			(const void *)lister->builder->thread_keys.items[i].data;

		lister->builder->profile.threads.items[i] = (struct pm_profile_thread){
			.pid = key->pid,
			.tid = key->tid,
			.cpu = key->cpu,
			.input = key->input,
			.comm = lister->kept_comms[lister->comms.classes[i]],
			.label = label_of(lister, lister->labels.firsts[lister->labels.classes[i]]),
		};
	}
	return NULL;
}

struct pm_error *pm_profile_builder_list_threads(struct pm_profile_builder *builder)
{
	PM_AUTO(free_lister) struct lister lister = {.builder = builder};
	struct pm_profile *profile = &builder->profile;
	size_t count = builder->thread_keys.count;

	PM_TRY(pm_distinct_find(profile->pool, count, comm_key, &lister, &lister.comms));
	PM_TRY(pm_distinct_find(profile->pool, count, label_key, &lister, &lister.labels));
	PM_TRY_ALLOC(lister.kept_comms =
			     calloc(lister.comms.count + 1, sizeof(*lister.kept_comms)));
	for (size_t i = 0; i < lister.comms.count; i++)
		PM_TRY(pm_profile_keep_name(profile, comm_of(&lister, lister.comms.firsts[i]),
					    &lister.kept_comms[i]));
	PM_TRY_ALLOC(pm_vector_reserve(&profile->threads, count));
	profile->threads.count = count;
	return pm_parallel_for(profile->pool, count, PM_LIGHT_PART, fill_threads, &lister);
}
