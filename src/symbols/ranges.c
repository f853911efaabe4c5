/* The sorted array is an interval tree, in which the middle of each span is that span's root. */
#include "symbols/ranges.h"

#include "symbols/address_sort.h"

bool pm_ranges_sort(struct pm_ranges *ranges)
{
	return pm_sort_by_address(ranges->all.items, ranges->all.count, sizeof(struct pm_range));
}

static uint64_t link_span(struct pm_range *span, size_t count)
{
	if (!count)
		return 0;

	struct pm_range *root = &span[count / 2];
	uint64_t before = link_span(span, count / 2);
	uint64_t after = link_span(root + 1, count - count / 2 - 1);

	root->reach = PM_MAX(root->end, PM_MAX(before, after));
	return root->reach;
}

void pm_ranges_link(struct pm_ranges *ranges)
{
	link_span(ranges->all.items, ranges->all.count);
}

static void visit_span(const struct pm_range *span, size_t count, uint64_t address,
		       void (*visit)(void *, const struct pm_range *), void *context)
{
	while (count && span[count / 2].reach > address) {
		const struct pm_range *root = &span[count / 2];

		visit_span(span, count / 2, address, visit, context);
		if (root->start > address)
			return;
		if (root->end > address)
			visit(context, root);
		span = root + 1;
		count -= count / 2 + 1;
	}
}

void pm_ranges_visit(const struct pm_ranges *ranges, uint64_t address,
		     void (*visit)(void *context, const struct pm_range *range), void *context)
{
	visit_span(ranges->all.items, ranges->all.count, address, visit, context);
}

static void keep_highest_item(void *context, const struct pm_range *range)
{
	const struct pm_range **best = context;

	if (!*best || range->item > (*best)->item)
		*best = range;
}

const struct pm_range *pm_ranges_find(const struct pm_ranges *ranges, uint64_t address)
{
	const struct pm_range *best = NULL;

	pm_ranges_visit(ranges, address, keep_highest_item, &best);
	return best;
}

void pm_ranges_free(struct pm_ranges *ranges)
{
	pm_vector_free(&ranges->all);
}
