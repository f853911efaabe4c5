#include "itrace/spool.h"

#include "base/file.h"

#define PAGE_SIZE (256 * PM_KIB)
#define FILE_NAME "the scratch file for a trace's records"

struct pm_error *pm_spool_add(struct pm_spool *spool, const struct pm_record *record)
{
	struct pm_buffer *page = &spool->last_page;

	pm_buffer_append(page, record, sizeof(*record));
	pm_buffer_append(page, record->bytes, record->size);
	PM_TRY(pm_buffer_check(page));
	if (page->size < PAGE_SIZE)
		return NULL;
	if (spool->fd < 0)
		PM_TRY(pm_file_open_scratch(&spool->fd));
	PM_TRY(pm_file_write(spool->fd, FILE_NAME, page->data, page->size));
	PM_TRY_ALLOC(pm_vector_push(&spool->page_sizes, page->size));
	page->size = 0;
	return NULL;
}

void pm_spool_free(struct pm_spool *spool)
{
	pm_close(&spool->fd);
	pm_vector_free(&spool->page_sizes);
	pm_buffer_free(&spool->last_page);
}

static struct pm_error *turn_page(struct pm_spool_cursor *cursor)
{
	const struct pm_spool *spool = cursor->spool;
	size_t index = cursor->next_page++;

	if (index == spool->page_sizes.count)
		cursor->unread = pm_buffer_view(&spool->last_page);
	if (index >= spool->page_sizes.count)
		return NULL;
	size_t size = spool->page_sizes.items[index];
	uint8_t *room = pm_buffer_reserve(&cursor->page, size);

	PM_TRY_ALLOC(room);
	PM_TRY(pm_file_read_at(spool->fd, FILE_NAME, room, size, cursor->next_offset));
	cursor->next_offset += size;
	cursor->unread = (struct pm_bytes){room, size};
	return NULL;
}

struct pm_error *pm_spool_next(struct pm_spool_cursor *cursor)
{
	struct pm_record *record = &cursor->record;

	record->bytes = NULL;
	cursor->ordinal++;
	if (!cursor->unread.size)
		PM_TRY(turn_page(cursor));
	if (!cursor->unread.size)
		return NULL;
	memcpy(record, cursor->unread.data, sizeof(*record));
	record->bytes = cursor->unread.data + sizeof(*record);
	cursor->unread.data += sizeof(*record) + record->size;
	cursor->unread.size -= sizeof(*record) + record->size;
	return NULL;
}

void pm_spool_cursor_free(struct pm_spool_cursor *cursor)
{
	pm_buffer_free(&cursor->page);
}
