#include "stream/spill.h"

#include <fcntl.h>

#include "base/file.h"

struct pm_error *pm_spill_append(struct pm_spill *spill, const struct pm_batch *batch)
{
	struct pm_buffer *out = &spill->staging;

	if (spill->fd < 0)
		PM_TRY(pm_file_open_scratch(&spill->fd));
	out->size = 0;
	pm_vector_each(record, &batch->records) {
		uint8_t *room = pm_buffer_reserve(out, sizeof(*record) + PM_RECORD_PACKED_LIMIT);
		struct pm_record unused = *record;

		PM_TRY_ALLOC(room);
		room = mempcpy(room, record, sizeof(*record));
		pm_buffer_advance(out, room + pm_record_pack(record, room, &unused));
	}
	PM_TRY(pm_file_write(spill->fd, PM_SCRATCH_NAME, out->data, out->size));
	spill->size += out->size;
	return NULL;
}

struct pm_error *pm_spill_take(const struct pm_spill *spill, struct pm_spill_range *range,
			       size_t size, struct pm_batch *batch)
{
	struct pm_buffer *data = &batch->data;

	size = PM_MAX(size, sizeof(struct pm_record) + PM_RECORD_PACKED_LIMIT);
	size = PM_MIN(size, range->end - range->start);
	PM_TRY_ALLOC(pm_buffer_reserve(data, size));
	PM_TRY(pm_file_read_at(spill->fd, PM_SCRATCH_NAME, data->data, size, range->start));
	while (size - data->size >= sizeof(struct pm_record)) {
		struct pm_record record;

		memcpy(&record, data->data + data->size, sizeof(record));
		size_t stored = sizeof(record) + pm_record_packed_size(&record);
		if (stored > size - data->size)
			break;
		pm_record_point_at_packed(&record, data->data + data->size + sizeof(record));
		PM_TRY_ALLOC(pm_vector_push(&batch->records, record));
		data->size += stored;
	}
	range->start += data->size;
	return NULL;
}

void pm_spill_release(const struct pm_spill *spill, struct pm_spill_range range)
{
	fallocate(spill->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, range.start,
		  range.end - range.start);
}

void pm_spill_free(struct pm_spill *spill)
{
	pm_close(&spill->fd);
	pm_buffer_free(&spill->staging);
}
