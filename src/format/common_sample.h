/*
 * A short cut from the usual kind of sample to its public form. Reading a recording through the
 * API costs little more than this function, and pm_sample_decode() fills three times the fields.
 */
#pragma once

#include <perfmill/record.h>

#include "format/sample.h"

#define PM_USUAL_FIELDS (PM_SAMPLE_IP | PM_SAMPLE_TID | PM_SAMPLE_TIME)

/*
 * Fills all but `size` and `comm`. False if the sample is damaged or unaligned, or its event reads
 * counters or lacks a usual field. `swap` is the record's, as a constant; the call chain stays in
 * that byte order.
 */
PM_INLINE bool pm_sample_decode_usual(const struct pm_record *record, bool swap,
				      struct perfmill_sample *out)
{
	const struct pm_event *event = record->event;
	const struct pm_layout *layout = &event->layout;
	const uint32_t type = event->attr.sample_type;
	const uint8_t *bytes = record->bytes;

	if (PM_UNLIKELY((type & (PM_USUAL_FIELDS | PM_SAMPLE_READ)) != PM_USUAL_FIELDS))
		return false;
	/* These four are neighbours, so the compiler can move them as one. */
	const uint8_t *usual = bytes + layout->ip;
	uint64_t ip = pm_load64(usual, swap), time = pm_load64(usual + 16, swap);
	int32_t pid = pm_load32(usual + 8, swap), tid = pm_load32(usual + 12, swap);

	out->ip = ip;
	out->pid = pid;
	out->tid = tid;
	out->time = time;
	out->event = (const struct perfmill_event *)event;
	out->misc = pm_load16(bytes + 4, swap);
	out->addr = PM_UNLIKELY(type & PM_SAMPLE_ADDR) ? pm_load64(bytes + layout->addr, swap) : 0;
	out->cpu = type & PM_SAMPLE_CPU ? (int32_t)pm_load32(bytes + layout->sample.cpu, swap) : -1;
	out->period = PM_LIKELY(type & PM_SAMPLE_PERIOD) ? pm_load64(bytes + layout->period, swap)
							 : event->attr.sample_period;
	out->callchain_count = out->raw.size = 0;

	/* Not a cursor, whose way of carrying on after an overrun costs a fifth of the time. */
	size_t left = record->size - layout->sample_head_size;

	bytes += layout->sample_head_size;
	if (type & PM_SAMPLE_CALLCHAIN) {
		if (PM_UNLIKELY(left < 8 || pm_load64(bytes, swap) >= left / 8 ||
				(uintptr_t)bytes % 8))
			return false;
		size_t size = 8 + 8 * pm_load64(bytes, swap);

		out->callchain_count = pm_load64(bytes, swap);
		out->callchain = (const uint64_t *)bytes + 1;
		bytes += size;
		left -= size;
	}
	if (type & PM_SAMPLE_RAW) {
		if (PM_UNLIKELY(left < 4 || pm_load32(bytes, swap) > left - 4))
			return false;
		out->raw = (struct perfmill_bytes){(const char *)bytes + 4, pm_load32(bytes, swap)};
	}
	return true;
}
