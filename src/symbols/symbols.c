#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/locked.h"
#include "base/user_text.h"
#include "symbols/mapping.h"
#include "symbols/private.h"

static struct pm_error *check_kallsyms(struct pm_symbols *symbols, const char *path)
{
	PM_AUTO_CLOSE int fd = -1;
	struct stat status;

	PM_TRY(pm_file_open_regular(path, &fd, &status));
	if ((uint64_t)status.st_size > PM_KALLSYMS_SIZE_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED, "%s is larger than the limit of %zu MiB",
				    path, PM_KALLSYMS_SIZE_LIMIT / PM_MIB);

	const struct pm_kallsyms_file *file = pm_symbols_kallsyms(symbols, path);

	PM_TRY_ALLOC(file);
	if (file->list.entries.count)
		return NULL;
	PM_TRY(pm_user_text_open(path, file->list.text, &(struct pm_cursor){0}));
	return pm_error_new(PM_ERROR_USAGE,
			    "%s has no line of ADDRESS TYPE NAME with an address other than 0; "
			    "copy /proc/kallsyms as root",
			    path);
}

/* A file that the user names is not passed over in silence, as those that are searched for are. */
static struct pm_error *check_options(struct pm_symbols *symbols)
{
	const struct pm_symbols_options *options = &symbols->options;
	PM_AUTO(pm_elf_closep) struct pm_elf *vmlinux = NULL;
	struct stat status;

	if (options->symfs && stat(options->symfs, &status))
		return pm_error_system("--symfs: %s", options->symfs);
	if (options->symfs && !S_ISDIR(status.st_mode))
		return pm_error_new(PM_ERROR_USAGE, "--symfs: %s is not a directory",
				    options->symfs);
	if (options->vmlinux)
		PM_TRY(pm_error_wrap(pm_elf_open(options->vmlinux, &vmlinux), "--vmlinux"));
	if (options->kallsyms)
		PM_TRY(pm_error_wrap(check_kallsyms(symbols, options->kallsyms), "--kallsyms"));
	return NULL;
}

struct pm_error *pm_symbols_create(const struct pm_symbols_options *options,
				   struct pm_symbols **ret)
{
	PM_AUTO(pm_symbols_destroyp) struct pm_symbols *symbols = calloc(1, sizeof(*symbols));

	PM_TRY_ALLOC(symbols);
	symbols->options = *options;
	pthread_mutex_init(&symbols->lock, NULL);
	pthread_mutex_init(&symbols->kallsyms_lock, NULL);
	for (size_t i = 0; i < PM_STRIPE_COUNT; i++)
		pthread_mutex_init(&symbols->stripes[i].lock, NULL);
	PM_TRY(check_options(symbols));
	*ret = PM_TAKE(symbols);
	return NULL;
}

static void destroy_binary(void *binary)
{
	pm_binary_destroy(binary);
}

static void destroy_image(void *image)
{
	pm_image_destroy(image);
}

static void destroy_kallsyms(void *pointer)
{
	struct pm_kallsyms_file *file = pointer;

	pm_kallsyms_free(&file->list);
	pm_mapping_close(&file->mapping);
	pm_buffer_free(&file->copy);
	free(file);
}

static void free_values(struct pm_interner *interner, void (*destroy)(void *value))
{
	pm_vector_each(atom, &interner->atoms)
		if ((*atom)->value.pointer)
			destroy((*atom)->value.pointer);
	pm_interner_free(interner);
}

static void free_stripe(struct pm_stripe *stripe)
{
	pm_table_free(&stripe->locations);
	pm_table_free(&stripe->shown_names);
	pm_arena_free(&stripe->arena);
	pthread_mutex_destroy(&stripe->lock);
}

void pm_symbols_destroy(struct pm_symbols *symbols)
{
	if (!symbols)
		return;
	free_values(&symbols->binaries, destroy_binary);
	free_values(&symbols->images, destroy_image);
	free_values(&symbols->kallsyms_files, destroy_kallsyms);
	free_values(&symbols->provenances, free);
	for (size_t i = 0; i < PM_STRIPE_COUNT; i++)
		free_stripe(&symbols->stripes[i]);
	pthread_mutex_destroy(&symbols->lock);
	pthread_mutex_destroy(&symbols->kallsyms_lock);
	free(symbols);
}

const struct pm_symbols_options *pm_symbols_options(const struct pm_symbols *symbols)
{
	return &symbols->options;
}

struct pm_image *pm_symbols_share_image(struct pm_symbols *symbols, struct pm_elf *elf,
					const struct pm_search *search)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer key = {0};
	PM_LOCKED(&symbols->lock);

	/* A stripped copy has the same id, but not the same size. */
	pm_buffer_u64(&key, elf->image.size, false);
	if (elf->build_id.size)
		pm_buffer_append(&key, &elf->build_id, sizeof(elf->build_id));
	else
		pm_buffer_text(&key, elf->path);

	struct pm_atom *atom =
		key.failed ? NULL : pm_intern(&symbols->images, pm_buffer_view(&key));

	if (atom && !atom->value.pointer)
		atom->value.pointer = pm_image_create(elf, search);
	else
		pm_elf_close(elf);
	return atom ? atom->value.pointer : NULL;
}

/* False means no memory. */
static bool read_kallsyms(struct pm_kallsyms_file *file)
{
	pm_error_free(pm_mapping_open(file->path, &file->mapping));
	if (file->mapping.size)
		return file->mapping.size > PM_KALLSYMS_SIZE_LIMIT ||
		       pm_kallsyms_parse(&file->list, file->mapping);

	PM_AUTO(pm_error_freep)
	struct pm_error *error =
		pm_file_read_whole(file->path, PM_KALLSYMS_SIZE_LIMIT, &file->copy);

	return error ? error->kind != PM_ERROR_NO_MEMORY
		     : pm_kallsyms_parse(&file->list, pm_buffer_view(&file->copy));
}

const struct pm_kallsyms_file *pm_symbols_kallsyms(struct pm_symbols *symbols, const char *path)
{
	PM_LOCKED(&symbols->kallsyms_lock);
	struct pm_atom *atom = pm_intern(&symbols->kallsyms_files, pm_bytes_of(path));

	if (!atom || atom->value.pointer)
		return atom ? atom->value.pointer : NULL;

	struct pm_kallsyms_file *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	file->path = atom->text;
	if (!read_kallsyms(file)) {
		destroy_kallsyms(file);
		return NULL;
	}
	return atom->value.pointer = file;
}

static bool has_subdirectory(const char *directory, const char *name)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer path = {0};

	if (!directory)
		return false;
	pm_buffer_printf(&path, "%s/%s/.", directory, name);
	return access(pm_buffer_string(&path), F_OK) == 0;
}

static struct pm_provenance describe_recording(struct pm_reader *reader, struct pm_bytes release)
{
	const struct pm_header *header = pm_reader_header(reader);
	struct pm_bytes host = pm_feature_text(&header->features, PM_FEATURE_HOSTNAME);
	struct pm_provenance provenance = {
		.family = pm_family_named(pm_feature_text(&header->features, PM_FEATURE_ARCH)),
		.is_archive = has_subdirectory(pm_reader_facts(reader)->directory, "symfs"),
	};
	struct utsname here;

	uname(&here);
	provenance.is_from_this_host =
		!host.size || pm_bytes_equal(host, pm_bytes_of(here.nodename));
	provenance.is_from_this_release = pm_bytes_equal(release, pm_bytes_of(here.release));
	pm_vector_each(file, &header->file_ids)
		if (pm_bytes_equal(file->path, pm_bytes_of("[kernel.kallsyms]")))
			provenance.kernel_id = file->build_id;
	return provenance;
}

/* Recordings that say the same share one, and with it their binaries. */
static struct pm_error *share_provenance(struct pm_symbols *symbols, struct pm_reader *reader,
					 const struct pm_provenance **ret)
{
	struct pm_bytes release =
		pm_feature_text(&pm_reader_header(reader)->features, PM_FEATURE_OSRELEASE);
	struct pm_provenance provenance = describe_recording(reader, release);
	const char *directory = pm_reader_facts(reader)->directory;
	PM_AUTO(pm_buffer_free) struct pm_buffer key = {0};
	PM_LOCKED(&symbols->lock);

	if (!provenance.is_archive && !has_subdirectory(directory, "kcore_dir"))
		directory = NULL;
	pm_buffer_printf(&key, "%.*s%c%s%c%d", PM_BYTES_FORMAT(release), 0, directory ?: "", 0,
			 provenance.is_from_this_host);
	pm_buffer_char(&key, provenance.family);
	pm_buffer_append(&key, &provenance.kernel_id, sizeof(provenance.kernel_id));
	PM_TRY(pm_buffer_check(&key));

	struct pm_atom *atom = pm_intern(&symbols->provenances, pm_buffer_view(&key));

	PM_TRY_ALLOC(atom);
	if (!atom->value.pointer) {
		PM_TRY_ALLOC(atom->value.pointer = malloc(sizeof(provenance)));
		provenance.options = &symbols->options;
		provenance.release = atom->text;
		provenance.directory = directory ? atom->text + release.size + 1 : NULL;
		memcpy(atom->value.pointer, &provenance, sizeof(provenance));
	}
	*ret = atom->value.pointer;
	return NULL;
}

struct pm_error *pm_symbolizer_create(struct pm_symbols *symbols, struct pm_reader *reader,
				      struct pm_symbolizer **ret)
{
	const struct pm_header *header = pm_reader_header(reader);
	PM_AUTO_FREE struct pm_symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));

	PM_TRY_ALLOC(symbolizer);
	PM_TRY(share_provenance(symbols, reader, &symbolizer->provenance));
	symbolizer->symbols = symbols;
	pm_vector_each(event, &header->events)
		symbolizer->has_monotonic_times |= (*event)->attr.flags & PM_ATTR_USE_CLOCKID &&
						   (*event)->attr.clockid == CLOCK_MONOTONIC;
	*ret = PM_TAKE(symbolizer);
	return NULL;
}

void pm_symbolizer_destroy(struct pm_symbolizer *symbolizer)
{
	free(symbolizer);
}

static int compare_missing(const void *a, const void *b)
{
	const struct pm_missing_binary *left = a, *right = b;

	return PM_COMPARE(right->samples, left->samples)
		       ?: strcmp(left->binary->path, right->binary->path);
}

static struct pm_error *add_missing(struct pm_loaded_binary *binary,
				    struct pm_symbols_totals *totals)
{
	struct pm_missing_binary missing = {
		.binary = &binary->binary,
		.samples = binary->unnamed_samples +
			   (pm_has_any_symbols(&binary->loaded) ? 0 : binary->unchecked_samples),
		.is_stripped = binary->image,
		.has_mismatch = binary->search.has_mismatch,
	};

	if (!binary->has_loaded_symbols || binary->binary.kind == PM_OBJECT_ANONYMOUS)
		return NULL;
	PM_TRY_ALLOC(!missing.samples || pm_vector_push(&totals->missing, missing));
	return NULL;
}

struct pm_error *pm_symbols_totals(struct pm_symbols *symbols, struct pm_symbols_totals *totals)
{
	*totals = symbols->totals;
	pm_vector_each(atom, &symbols->binaries.atoms)
		PM_TRY(add_missing((*atom)->value.pointer, totals));
	pm_vector_sort(&totals->missing, compare_missing);
	return NULL;
}
