#include "transform/selection.h"

#include <fnmatch.h>

#include "base/user_text.h"

#define BILLION UINT64_C(1000000000)
#define KERNEL_COMM_LENGTH 15

static int compare_ranges(const void *a, const void *b)
{
	return PM_COMPARE(((const struct pm_range *)a)->first, ((const struct pm_range *)b)->first);
}

static void merge_ranges(struct pm_number_set *set)
{
	struct pm_range *items = set->ranges.items;
	size_t count = 0;

	pm_vector_sort(&set->ranges, compare_ranges);
	for (size_t i = 0; i < set->ranges.count; i++) {
		if (count && items[i].first <= items[count - 1].last)
			items[count - 1].last = PM_MAX(items[count - 1].last, items[i].last);
		else
			items[count++] = items[i];
	}
	set->ranges.count = count;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

/* Each take_ function moves *text past what it accepts, and past blanks before that. */
static bool take_mark(const char **text, char mark)
{
	const char *at = *text + strspn(*text, PM_BLANKS);

	if (*at == mark)
		*text = at + (mark != '\0');
	return *at == mark;
}

static bool take_whole(const char **text, uint64_t most, uint64_t *value)
{
	const char *at = *text + strspn(*text, PM_BLANKS);

	if (!is_digit(*at))
		return false;
	for (*value = 0; is_digit(*at); at++) {
		*value = *value * 10 + (*at - '0');
		if (*value > most)
			return false;
	}
	*text = at;
	return true;
}

/* A decimal such as 12, 12.5 or .5, in billionths. */
static bool take_decimal(const char **text, uint64_t *value)
{
	const char *at = *text + strspn(*text, PM_BLANKS);

	*value = 0;
	if (!take_whole(&at, UINT64_MAX / BILLION - 1, value) && (*at != '.' || !is_digit(at[1])))
		return false;
	*value *= BILLION;
	if (*at == '.') {
		at++;
		for (uint64_t weight = BILLION / 10; weight && is_digit(*at); weight /= 10)
			*value += weight * (*at++ - '0');
	}
	*text = at;
	return !is_digit(*at) && *at != '.';
}

static struct pm_error *bad_value(const char *text, const char *advice)
{
	return pm_error_new(PM_ERROR_USAGE, "cannot use '%s': %s", text, advice);
}

/* Where a range of seconds ends. As in perf, a blank after the comma does not end it. */
static bool take_stop(const char **text, uint64_t *stop)
{
	const char *at = *text;

	if (take_mark(&at, '\0'))
		return true;
	return take_decimal(text, stop) && strchr(PM_BLANKS, **text);
}

static struct pm_error *add_seconds(struct pm_number_set *times, const char *text)
{
	const char *at = text;

	do {
		struct pm_range range = {0};

		if (!(take_mark(&at, ',') ||
		      (take_decimal(&at, &range.first) && take_mark(&at, ','))) ||
		    !take_stop(&at, &range.last))
			return bad_value(text,
					 "give START,STOP in seconds with up to 9 decimals, as "
					 "in 12.5,13 or 12.5, or a slice such as 10%/2");
		range.last = range.last ? range.last : UINT64_MAX;
		if (range.last < range.first)
			return bad_value(text, "a range stops before it starts");
		PM_TRY_ALLOC(pm_vector_push(&times->ranges, range));
	} while (!take_mark(&at, '\0'));
	merge_ranges(times);
	return NULL;
}

static bool take_percent(const char **text, double *fraction)
{
	uint64_t billionths;

	if (!take_decimal(text, &billionths) || !take_mark(text, '%'))
		return false;
	*fraction = (double)billionths / BILLION / 100;
	return true;
}

/* "10%", "10%/2" or "30%-40%". */
static bool take_share(const char **text, struct pm_share *share)
{
	uint64_t number = 1;
	double fraction;

	if (!take_percent(text, &fraction))
		return false;
	share->start = fraction;
	if (take_mark(text, '-'))
		return take_percent(text, &share->end);
	if (take_mark(text, '/') && !take_whole(text, UINT32_MAX, &number))
		return false;
	*share = (struct pm_share){fraction * ((double)number - 1), fraction * (double)number};
	return fraction > 0 && number > 0;
}

static struct pm_error *add_shares(struct pm_selection *selection, const char *text)
{
	const double rounding_error = 1e-12;
	const char *at = text;

	do {
		struct pm_share share;

		if (!take_share(&at, &share))
			return bad_value(text,
					 "give slices such as 10%, 10%/2 (the second tenth) or "
					 "30%-40%, with commas between them");
		if (share.end > 1 + rounding_error)
			return bad_value(text, "a slice goes past 100%");
		if (share.end < share.start)
			return bad_value(text, "a slice stops before it starts");
		PM_TRY_ALLOC(pm_vector_push(&selection->shares, share));
		take_mark(&at, ',');
	} while (!take_mark(&at, '\0'));
	return NULL;
}

static uint64_t time_at(struct pm_range span, double fraction)
{
	double offset = fraction * (double)(span.last - span.first) + 0.5;

	return offset < (double)(span.last - span.first) ? span.first + (uint64_t)offset
							 : span.last;
}

struct pm_error *pm_selection_times(const struct pm_selection *selection, struct pm_range span,
				    struct pm_number_set *times)
{
	pm_vector_each(range, &selection->times.ranges)
		PM_TRY_ALLOC(pm_vector_push(&times->ranges, *range));
	pm_vector_each(share, &selection->shares) {
		struct pm_range range = {time_at(span, share->start), time_at(span, share->end)};

		/* Slices that touch must not share an instant. */
		range.last -= range.last > range.first && range.last != span.last;
		PM_TRY_ALLOC(pm_vector_push(&times->ranges, range));
	}
	merge_ranges(times);
	return NULL;
}

/* -1 is the id of a task that the kernel has already released. */
static bool take_id(const char **text, uint64_t *id)
{
	if (!take_mark(text, '-'))
		return take_whole(text, INT32_MAX, id);
	bool is_minus_one = take_whole(text, 1, id) && *id == 1;

	*id = UINT32_MAX;
	return is_minus_one;
}

static bool take_cpus(const char **text, struct pm_range *range)
{
	if (!take_whole(text, INT32_MAX, &range->first))
		return false;
	range->last = range->first;
	return !take_mark(text, '-') ||
	       (take_whole(text, INT32_MAX, &range->last) && range->last >= range->first);
}

static bool take_task(const char **text, struct pm_range *range)
{
	bool taken = take_id(text, &range->first);

	range->last = range->first;
	return taken;
}

/* Blanks separate too, so that the output of pgrep and pidof works. */
static struct pm_error *add_numbers(struct pm_number_set *set, const char *text,
				    bool (*take_item)(const char **, struct pm_range *),
				    const char *advice)
{
	const char *at = text;

	do {
		struct pm_range range = {0};

		if (!take_item(&at, &range) || !strchr(PM_BLANKS ",", *at))
			return bad_value(text, advice);
		PM_TRY_ALLOC(pm_vector_push(&set->ranges, range));
		take_mark(&at, ',');
	} while (!take_mark(&at, '\0'));
	merge_ranges(set);
	return NULL;
}

/* A task's name may have blanks at its ends, and the kernel cuts a long one: allow each form. */
static bool add_comm(struct pm_interner *comms, struct pm_bytes typed)
{
	struct pm_bytes name = pm_user_text_trim(typed);
	struct pm_bytes cut = {name.data, PM_MIN(name.size, KERNEL_COMM_LENGTH)};

	return pm_intern(comms, typed) && pm_intern(comms, name) && pm_intern(comms, cut);
}

static struct pm_error *add_comms(struct pm_interner *comms, const char *text)
{
	PM_TRY(pm_user_names_add(comms, text, add_comm));
	return comms->atoms.count ? NULL : bad_value(text, "it names no task");
}

/* A comma between slashes, as in cpu/event=0x3c,umask=0/, is part of the name. */
static struct pm_error *add_events(struct pm_interner *patterns, const char *text)
{
	for (const char *at = text; *at; at += *at != '\0') {
		const char *start = at;

		for (bool in_terms = false; *at && (in_terms || !strchr(",\r\n", *at)); at++)
			in_terms ^= *at == '/';
		struct pm_bytes name =
			pm_user_text_trim((struct pm_bytes){(const uint8_t *)start, at - start});

		PM_TRY_ALLOC(!name.size || pm_intern(patterns, name));
	}
	return patterns->atoms.count ? NULL : bad_value(text, "it names no event");
}

bool pm_event_name_matches(const char *pattern, const char *name)
{
	const char *after_pmu = strchr(name, '/');
	size_t length = strlen(pattern);

	if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
		return true;
	if (length && strncasecmp(name, pattern, length) == 0 &&
	    (pattern[length - 1] == '/' || strchr(":/", name[length])))
		return true;
	return after_pmu && strncasecmp(after_pmu + 1, pattern, length) == 0 &&
	       strchr(",/:", after_pmu[1 + length]);
}

struct pm_error *pm_selection_add(struct pm_selection *selection, enum pm_criterion criterion,
				  const char *text)
{
	/* The blanks before a task's name can be part of it. */
	if (criterion != PM_BY_COMM)
		text = pm_user_text_start(text);
	switch (criterion) {
	case PM_BY_TIME:
		return strchr(text, '%') ? add_shares(selection, text)
					 : add_seconds(&selection->times, text);
	case PM_BY_PID:
	case PM_BY_TID:
		return add_numbers(criterion == PM_BY_PID ? &selection->pids : &selection->tids,
				   text, take_task, "give numbers with commas between them");
	case PM_BY_CPU:
		return add_numbers(&selection->cpus, text, take_cpus,
				   "give a list such as 0,2,4-7");
	case PM_BY_COMM:
		return add_comms(&selection->comms, text);
	default:
		return add_events(&selection->event_patterns, text);
	}
}

void pm_selection_free(struct pm_selection *selection)
{
	pm_vector_free(&selection->times.ranges);
	pm_vector_free(&selection->shares);
	pm_vector_free(&selection->pids.ranges);
	pm_vector_free(&selection->tids.ranges);
	pm_vector_free(&selection->cpus.ranges);
	pm_interner_free(&selection->comms);
	pm_interner_free(&selection->event_patterns);
}
