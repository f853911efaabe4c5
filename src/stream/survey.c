#include "stream/survey.h"

#include "stream/frame.h"

/* Neither depends on the number of threads, since the pieces decide where batches end. */
#define SECTION_SIZE PM_MIB
#define SECTIONS_AT_ONCE 256
/* What is read past a section, for the rest of its last record. */
#define USUAL_SLACK (10 * PM_KIB)

struct pm_survey_section {
	struct pm_job job;
	struct pm_survey *survey;
	uint64_t to; /* it has the records that start before this */
	uint64_t data_end;
	uint64_t start, stop; /* of the records that were indexed */
	bool must_guess;      /* `start` is only where to look */
	struct pm_pieces pieces;
	struct pm_time_span span;
	struct pm_error *error;
};

struct pm_survey_worker {
	struct pm_framer framer;
	struct pm_batch batch;
	PM_CACHE_PADDING;
};

/* Indexes from `section->start` on, or with `guess` from the first likely record after it. */
static struct pm_error *scan(struct pm_survey_section *section, struct pm_survey_worker *worker,
			     bool guess)
{
	struct pm_batch *batch = &worker->batch;
	size_t slack = USUAL_SLACK, used;

	section->pieces.count = 0;
	section->span = (struct pm_time_span){0};
	for (section->stop = section->start; section->stop < section->to; guess = false) {
		uint64_t end = PM_MIN(section->to + slack, section->data_end);

		pm_batch_clear(batch);
		PM_TRY(pm_reader_read_at(section->survey->reader, section->stop,
					 PM_MIN(end - section->stop, PM_BATCH_SIZE), &batch->data));
		struct pm_bytes bytes = pm_buffer_view(&batch->data);
		size_t skipped = guess ? pm_frame_guess(&worker->framer, bytes) : 0;

		section->start += skipped;
		section->stop += skipped;
		bytes = (struct pm_bytes){bytes.data + skipped, bytes.size - skipped};
		PM_TRY(pm_frame_many(&worker->framer, bytes, section->stop, batch, &used));
		while (batch->records.count &&
		       pm_vector_last(&batch->records)->position >= section->to)
			used -= batch->records.items[--batch->records.count].size;
		section->stop += used;
		pm_time_span_extend(&section->span, pm_time_span_of(batch), true);
		PM_TRY(pm_pieces_add_batch(&section->pieces, batch));
		if (!used && slack == PM_RECORD_SIZE_LIMIT)
			break;
		slack = used ? slack : PM_RECORD_SIZE_LIMIT;
	}
	return NULL;
}

static void run_section(struct pm_job *job, unsigned worker)
{
	struct pm_survey_section *section = PM_CONTAINER_OF(job, struct pm_survey_section, job);
	struct pm_survey *survey = section->survey;

	section->error = scan(section, &survey->workers.items[worker], section->must_guess);
}

static void drop_sections(struct pm_survey *survey)
{
	pm_vector_each(section, &survey->sections) {
		pm_vector_free(&section->pieces);
		pm_error_free(section->error);
	}
	survey->sections.count = survey->next_section = 0;
}

/* Guesses often fail in stack dumps, whose unused part holds the ring buffer's old records. */
static void correct_guesses(struct pm_survey *survey)
{
	struct pm_survey_section *sections = survey->sections.items;

	/* Backward, so that no job has started on the section before. */
	for (size_t i = survey->sections.count - 1; i > 0; i--) {
		const struct pm_survey_section *before = &sections[i - 1];

		if (before->stop < before->to || before->stop == sections[i].start ||
		    sections[i].error)
			continue;
		sections[i].start = before->stop;
		sections[i].must_guess = false;
		pm_pool_submit(survey->pool, &sections[i].job);
	}
	pm_vector_each(section, &survey->sections)
		pm_pool_wait(survey->pool, &section->job);
}

static struct pm_error *run_sections(struct pm_survey *survey, uint64_t position, uint64_t end)
{
	const struct pm_header *header = pm_reader_header(survey->reader);

	drop_sections(survey);
	while (survey->workers.count < pm_pool_threads(survey->pool))
		PM_TRY_ALLOC(pm_vector_push(&survey->workers, (struct pm_survey_worker){0}));
	pm_vector_each(worker, &survey->workers)
		pm_framer_init(&worker->framer, header, false);
	survey->header_version = pm_header_version(header);
	for (; position < end && survey->sections.count < SECTIONS_AT_ONCE;
	     position += SECTION_SIZE)
		PM_TRY_ALLOC(pm_vector_push(&survey->sections,
					    (struct pm_survey_section){
						    .job = {.run = run_section},
						    .survey = survey,
						    .start = position,
						    .must_guess = survey->sections.count > 0,
						    .to = PM_MIN(position + SECTION_SIZE, end),
						    .data_end = end,
					    }));
	pm_vector_each(section, &survey->sections)
		pm_pool_submit(survey->pool, &section->job);
	pm_vector_each(section, &survey->sections)
		pm_pool_wait(survey->pool, &section->job);
	correct_guesses(survey);
	return NULL;
}

/* The section that has the position, or NULL. */
static struct pm_survey_section *section_at(struct pm_survey *survey, uint64_t position)
{
	for (; survey->next_section < survey->sections.count; survey->next_section++)
		if (position < survey->sections.items[survey->next_section].to)
			return &survey->sections.items[survey->next_section];
	return NULL;
}

struct pm_error *pm_survey_advance(struct pm_survey *survey)
{
	const struct pm_header *header = pm_reader_header(survey->reader);

	for (uint64_t position, end; pm_reader_plain_ahead(survey->reader, &position, &end);) {
		struct pm_survey_section *section = section_at(survey, position);

		if (!section) {
			if (end - position < SECTION_SIZE)
				break;
			PM_TRY(run_sections(survey, position, end));
			section = survey->sections.items;
		}
		/* Events that came as records have made these sections worthless. */
		if (survey->header_version != pm_header_version(header))
			break;
		PM_TRY(PM_TAKE(section->error));
		if (section->start != position) {
			section->start = position;
			PM_TRY(scan(section, survey->workers.items, false));
		}
		PM_TRY(pm_index_add(survey->index, &section->pieces));
		pm_time_span_extend(survey->span, section->span, true);
		PM_TRY(pm_reader_skip_to(survey->reader, section->stop));
		if (section->stop < section->to)
			break;
	}
	return NULL;
}

void pm_survey_free(struct pm_survey *survey)
{
	drop_sections(survey);
	pm_vector_free(&survey->sections);
	pm_vector_each(worker, &survey->workers)
		pm_batch_free(&worker->batch);
	pm_vector_free(&survey->workers);
}
