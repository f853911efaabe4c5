#include "stream/sort.h"

/* The end of the rising stretch at `start`. A strictly falling one is turned round first. */
static size_t stretch_end(struct pm_record *records, size_t start, size_t count)
{
	size_t end = start + 1;

	while (end < count && records[end].time < records[end - 1].time)
		end++;
	for (size_t low = start, high = end - 1; low < high; low++, high--)
		PM_SWAP(records[low], records[high]);
	while (end < count && records[end].time >= records[end - 1].time)
		end++;
	return end;
}

static void merge_neighbours(struct pm_record *first, const struct pm_record *second,
			     const struct pm_record *end, struct pm_record *spare)
{
	const struct pm_record *spare_end =
		mempcpy(spare, first, (second - first) * sizeof(*first));

	for (const struct pm_record *left = spare; left < spare_end;) {
		bool from_second = second < end && second->time < left->time;

		*first++ = *(from_second ? second : left);
		second += from_second;
		left += !from_second;
	}
}

struct pm_error *pm_sort_by_time(struct pm_record *records, size_t count)
{
	/* Merged stretches wait here like the digits of a binary counter. */
	size_t starts[8 * sizeof(size_t) + 1], depth = 0;

	if (!count || stretch_end(records, 0, count) == count)
		return NULL;
	PM_AUTO_FREE struct pm_record *spare = reallocarray(NULL, count, sizeof(*spare));

	PM_TRY_ALLOC(spare);
	for (size_t end = 0, seen = 1; end < count; seen++) {
		starts[depth++] = end;
		end = stretch_end(records, end, count);
		for (size_t carry = seen; depth > 1 && (carry % 2 == 0 || end == count);
		     carry /= 2, depth--)
			merge_neighbours(records + starts[depth - 2], records + starts[depth - 1],
					 records + end, spare);
	}
	return NULL;
}
