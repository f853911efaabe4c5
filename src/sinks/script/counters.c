/* The counts in a recording of `perf stat record`, as a table. */
#include "sinks/script/printer.h"

#define COUNT_WIDTH 15

struct pm_counter_row {
	const struct pm_event *event;
	struct pm_stat stat;
};

static int compare_rows(const void *left, const void *right)
{
	const struct pm_counter_row *a = left, *b = right;

	if (a->event != b->event)
		return PM_COMPARE(a->event->index, b->event->index);
	if (a->stat.thread_index != b->stat.thread_index)
		return PM_COMPARE(a->stat.thread_index, b->stat.thread_index);
	return PM_COMPARE(a->stat.cpu_index, b->stat.cpu_index);
}

static int32_t id_at(const struct pm_id_list *list, size_t index)
{
	return index < list->ids.count ? list->ids.items[index] : -1;
}

static void print_round(struct pm_counter_table *table, uint64_t time, struct pm_buffer *out)
{
	if (!table->has_heading)
		pm_buffer_printf(out, "%3s %8s %15s %15s %15s %15s %s\n", "CPU", "THREAD", "VAL",
				 "ENA", "RUN", "TIME", "EVENT");
	table->has_heading = true;
	pm_vector_sort(&table->rows, compare_rows);
	pm_vector_each(row, &table->rows) {
		uint64_t counts[] = {row->stat.value, row->stat.time_enabled,
				     row->stat.time_running, time};

		pm_buffer_signed(out, id_at(&table->cpus, row->stat.cpu_index), 3);
		pm_buffer_char(out, ' ');
		pm_buffer_signed(out, id_at(&table->threads, row->stat.thread_index), 8);
		for (size_t i = 0; i < PM_COUNT_OF(counts); i++) {
			pm_buffer_char(out, ' ');
			pm_buffer_decimal(out, counts[i], COUNT_WIDTH, ' ');
		}
		pm_buffer_char(out, ' ');
		pm_buffer_escaped(out, pm_bytes_of(row->event->name));
		pm_buffer_char(out, '\n');
	}
	table->rows.count = 0;
}

static struct pm_error *add_row(struct pm_counter_table *table, const struct pm_header *header,
				const struct pm_record *record)
{
	struct pm_counter_row row = {.stat = pm_stat_decode(record)};

	row.event = pm_header_event_by_id(header, row.stat.id);
	if (!row.event)
		return pm_record_error(record, "a count belongs to no event");
	PM_TRY_ALLOC(pm_vector_push(&table->rows, row));
	return NULL;
}

struct pm_error *pm_counter_table_add(struct pm_counter_table *table,
				      const struct pm_header *header,
				      const struct pm_record *record, struct pm_buffer *out)
{
	switch (record->type) {
	case PM_RECORD_CPU_MAP:
		return pm_cpu_map_decode(record, &table->cpus);
	case PM_RECORD_THREAD_MAP:
		return pm_thread_map_decode(record, &table->threads);
	case PM_RECORD_STAT:
		return add_row(table, header, record);
	case PM_RECORD_STAT_ROUND:
		print_round(table, pm_stat_round_time(record), out);
		return NULL;
	default:
		return NULL;
	}
}

void pm_counter_table_free(struct pm_counter_table *table)
{
	pm_vector_free(&table->cpus.ids);
	pm_vector_free(&table->threads.ids);
	pm_vector_free(&table->rows);
}
