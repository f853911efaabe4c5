#include "symbols/sources.h"

#include "base/locked.h"

/* A handle reads the header of every unit before its own, which takes as long as this much work. */
#define BYTES_FOR_A_READER (4 * PM_MIB)

static void destroy_reader(struct pm_source_reader *reader, bool owns_handles)
{
	pm_source_index_free(&reader->index);
	if (owns_handles) {
		dwarf_end(reader->index.dwarf);
		dwarf_end(reader->shared);
	}
	pthread_mutex_destroy(&reader->lock);
	free(reader);
}

/* The first has the files' own handles. */
static bool add_reader(struct pm_sources *sources)
{
	const struct pm_dwarf_file *file = sources->file, *shared = sources->shared_file;
	struct pm_source_reader *reader = calloc(1, sizeof(*reader));
	bool is_first = !sources->reader_count;

	if (!reader)
		return false;
	pthread_mutex_init(&reader->lock, NULL);
	reader->index.dwarf = is_first ? file->dwarf : pm_dwarf_file_reopen(file);
	reader->shared = is_first || !shared->dwarf ? shared->dwarf : pm_dwarf_file_reopen(shared);
	if (!reader->index.dwarf || (shared->dwarf && !reader->shared)) {
		destroy_reader(reader, !is_first);
		return false;
	}
	if (reader->shared)
		dwarf_setalt(reader->index.dwarf, reader->shared);
	sources->readers[sources->reader_count++] = reader;
	return true;
}

bool pm_sources_open(struct pm_sources *sources, const struct pm_dwarf_file *file,
		     const struct pm_dwarf_file *shared_file, pthread_mutex_t *elf_lock)
{
	size_t size = pm_dwarf_section(file->elf, "info").size;

	*sources = (struct pm_sources){
		.file = file,
		.shared_file = shared_file,
		.elf_lock = elf_lock,
		.reader_limit = PM_MIN(1 + size / BYTES_FOR_A_READER, PM_SOURCE_READER_LIMIT),
	};
	return add_reader(sources) && pm_unit_index_read(&sources->units, file) &&
	       (sources->owners =
			calloc(sources->units.entries.count + 1, sizeof(*sources->owners)));
}

void pm_sources_close(struct pm_sources *sources)
{
	for (size_t i = 0; i < sources->reader_count; i++)
		destroy_reader(sources->readers[i], i > 0);
	pm_unit_index_free(&sources->units);
	free((void *)sources->owners);
}

static struct pm_source_reader *choose_owner(struct pm_sources *sources, size_t unit)
{
	PM_LOCKED(sources->elf_lock);
	struct pm_source_reader *best = sources->readers[0];

	if (sources->owners[unit])
		return atomic_load(&sources->owners[unit]);
	for (size_t i = 1; i < sources->reader_count; i++)
		if (sources->readers[i]->users < best->users)
			best = sources->readers[i];
	/* Without another, the work is only slower. */
	if (best->users && sources->reader_count < sources->reader_limit && add_reader(sources))
		best = sources->readers[sources->reader_count - 1];
	sources->owners[unit] = best;
	return best;
}

static bool read_in_turn(struct pm_source_reader *reader, Dwarf_Off unit, uint64_t address,
			 bool with_lines, struct pm_source_frames *frames)
{
	PM_LOCKED(&reader->lock);

	return pm_source_index_find(&reader->index, unit, address, with_lines, frames);
}

bool pm_sources_find(struct pm_sources *sources, uint64_t address, bool with_lines,
		     struct pm_source_frames *frames)
{
	const struct pm_range *unit = pm_ranges_find(&sources->units.ranges, address);

	if (!unit)
		return pm_vector_push(&frames->all, (struct pm_source_frame){0});

	struct pm_source_reader *reader =
		atomic_load(&sources->owners[unit->item]) ?: choose_owner(sources, unit->item);

	reader->users++;

	bool is_done = read_in_turn(reader, sources->units.entries.items[unit->item], address,
				    with_lines, frames);

	reader->users--;
	return is_done;
}
