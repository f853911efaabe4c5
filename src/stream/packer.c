#include "stream/packer.h"

#include <pthread.h>
#include <zstd.h>

#include "base/vector.h"
#include "format/header_records.h"

/* A frame starts without history. Frames of 256 KiB made files up to 17% larger. */
#define FRAME_SIZE (1500 * PM_KIB)
/* Higher levels gain by a window that is longer than such a frame, so theirs never ends. */
#define LAST_FAST_LEVEL 2
/* perf fails on a COMPRESSED record in which no block ends, so each block has to fit in one. */
#define BLOCK_SIZE (60 * PM_KIB)
#define PIECE_SIZE (5 * BLOCK_SIZE) /* well within PM_EXPANSION_LIMIT */
#define EMPTY_BLOCK_SIZE 3
#define UNPADDED_SIZE_LIMIT (PM_ALIGNED_RECORD_SIZE_LIMIT - 8 * EMPTY_BLOCK_SIZE)
#define LAST_BLOCK_FLAG 1

/* A record may straddle two pieces, as it does in perf's own files. */
struct piece {
	size_t size;
	bool is_verbatim;
};

/* What a frame has gathered since its start, or since it was last drained. */
struct frame {
	ZSTD_CCtx *context;
	struct pm_buffer plain;
	PM_VECTOR(struct piece) pieces;
	bool ends;

	bool is_packed;
	struct pm_buffer block;
	struct pm_buffer packed;
	uint64_t payload_total;
	struct pm_error *error;
	PM_CACHE_PADDING;
};

struct pm_packer {
	int level;
	bool swap;
	size_t piece_size, frame_size; /* the bytes of records in those that are open */
	uint64_t plain_total, payload_total;
	uint64_t collected_count;

	pthread_mutex_t lock; /* for what follows, and for `is_packed` */
	pthread_cond_t packed;
	uint64_t closed_count, claimed_count;
	size_t capacity;
	struct frame ring[];
};

static struct frame *frame_at(struct pm_packer *packer, uint64_t number)
{
	return &packer->ring[number % packer->capacity];
}

static struct frame *open_frame(struct pm_packer *packer)
{
	return frame_at(packer, packer->closed_count);
}

static struct pm_error *check_zstd(size_t result)
{
	if (ZSTD_isError(result))
		return pm_error_new(PM_ERROR_UNSUPPORTED, "cannot compress: %s",
				    ZSTD_getErrorName(result));
	return NULL;
}

static struct pm_error *compress_block(struct frame *frame, struct pm_bytes plain)
{
	ZSTD_inBuffer in = {plain.data, plain.size, 0};

	frame->block.size = 0;
	for (size_t left = 1; left;) {
		size_t room = ZSTD_compressBound(in.size);
		ZSTD_outBuffer out = {pm_buffer_reserve(&frame->block, room), room, 0};

		PM_TRY_ALLOC(out.dst);
		left = ZSTD_compressStream2(frame->context, &out, &in, ZSTD_e_flush);
		PM_TRY(check_zstd(left));
		frame->block.size += out.pos;
	}
	return NULL;
}

/*
 * All of a COMPRESSED record reaches the decoder, so its padding must be valid zstd. perf goes
 * wrong if anything follows a frame in the same record, so the last empty block is what ends one.
 */
static struct pm_error *end_record(struct frame *frame, size_t start, bool ends_frame, bool swap)
{
	struct pm_buffer *out = &frame->packed;

	pm_buffer_fill(out, 0, ends_frame ? EMPTY_BLOCK_SIZE : 0);
	while ((out->size - start) % 8 && !out->failed)
		pm_buffer_fill(out, 0, EMPTY_BLOCK_SIZE);
	PM_TRY(pm_buffer_check(out));
	if (ends_frame)
		out->data[out->size - EMPTY_BLOCK_SIZE] = LAST_BLOCK_FLAG;
	frame->payload_total += out->size - start - PM_RECORD_HEADER_SIZE;
	return pm_record_end(out, start, swap);
}

static struct pm_error *pack_piece(struct frame *frame, struct pm_bytes plain, bool ends_frame,
				   bool swap)
{
	struct pm_buffer *out = &frame->packed;
	size_t start = pm_record_start(out, PM_RECORD_COMPRESSED, 0, swap);

	for (size_t at = 0, step; at < plain.size; at += step) {
		step = PM_MIN(plain.size - at, BLOCK_SIZE);
		PM_TRY(compress_block(frame, (struct pm_bytes){plain.data + at, step}));
		if (out->size - start + frame->block.size > UNPADDED_SIZE_LIMIT) {
			PM_TRY(end_record(frame, start, false, swap));
			start = pm_record_start(out, PM_RECORD_COMPRESSED, 0, swap);
		}
		pm_buffer_bytes(out, pm_buffer_view(&frame->block));
	}
	return end_record(frame, start, ends_frame, swap);
}

static struct pm_error *pack(const struct pm_packer *packer, struct frame *frame)
{
	const uint8_t *at = frame->plain.data;

	if (!frame->context) {
		PM_TRY_ALLOC(frame->context = ZSTD_createCCtx());
		PM_TRY(check_zstd(ZSTD_CCtx_setParameter(frame->context, ZSTD_c_compressionLevel,
							 packer->level)));
	}
	pm_vector_each(piece, &frame->pieces) {
		struct pm_bytes plain = {at, piece->size};
		bool ends_frame = frame->ends && piece == pm_vector_last(&frame->pieces);

		at += piece->size;
		if (piece->is_verbatim)
			pm_buffer_bytes(&frame->packed, plain);
		else
			PM_TRY(pack_piece(frame, plain, ends_frame, packer->swap));
	}
	if (frame->ends)
		PM_TRY(check_zstd(ZSTD_CCtx_reset(frame->context, ZSTD_reset_session_only)));
	return pm_buffer_check(&frame->packed);
}

/* Gives false if no frame waits. The lock is held, and is given up meanwhile. */
static bool pack_oldest(struct pm_packer *packer)
{
	if (packer->claimed_count == packer->closed_count)
		return false;
	struct frame *frame = frame_at(packer, packer->claimed_count++);

	pthread_mutex_unlock(&packer->lock);
	frame->error = pack(packer, frame);
	pthread_mutex_lock(&packer->lock);
	frame->is_packed = true;
	pthread_cond_signal(&packer->packed);
	return true;
}

void pm_packer_help(struct pm_packer *packer)
{
	pthread_mutex_lock(&packer->lock);
	pack_oldest(packer);
	pthread_mutex_unlock(&packer->lock);
}

static struct pm_error *give(struct pm_packer *packer, struct frame *frame, struct pm_buffer *out)
{
	PM_TRY(PM_TAKE(frame->error));
	pm_buffer_bytes(out, pm_buffer_view(&frame->packed));
	packer->payload_total += frame->payload_total;
	frame->plain.size = frame->packed.size = frame->pieces.count = frame->payload_total = 0;
	frame->ends = false;
	return pm_buffer_check(out);
}

static struct pm_error *collect_oldest(struct pm_packer *packer, struct pm_buffer *out)
{
	struct frame *frame = frame_at(packer, packer->collected_count++);

	pthread_mutex_lock(&packer->lock);
	while (!frame->is_packed)
		if (!pack_oldest(packer))
			pthread_cond_wait(&packer->packed, &packer->lock);
	frame->is_packed = false;
	pthread_mutex_unlock(&packer->lock);
	return give(packer, frame, out);
}

static struct pm_error *close_frame(struct pm_packer *packer, struct pm_buffer *out)
{
	open_frame(packer)->ends = true;
	packer->frame_size = 0;
	pthread_mutex_lock(&packer->lock);
	packer->closed_count++;
	pthread_mutex_unlock(&packer->lock);
	if (packer->closed_count - packer->collected_count < packer->capacity)
		return NULL;
	return collect_oldest(packer, out);
}

static struct pm_error *close_piece(struct pm_packer *packer, struct pm_buffer *out)
{
	struct piece piece = {.size = packer->piece_size};

	if (!piece.size)
		return NULL;
	PM_TRY_ALLOC(pm_vector_push(&open_frame(packer)->pieces, piece));
	packer->piece_size = 0;
	packer->plain_total += piece.size;
	if (packer->level > LAST_FAST_LEVEL)
		return NULL;
	packer->frame_size += piece.size;
	return packer->frame_size >= FRAME_SIZE ? close_frame(packer, out) : NULL;
}

struct pm_error *pm_packer_drain(struct pm_packer *packer, struct pm_buffer *out)
{
	PM_TRY(close_piece(packer, out));
	struct frame *frame = open_frame(packer);

	if (frame->pieces.count)
		PM_TRY(pack(packer, frame));
	while (packer->collected_count < packer->closed_count)
		PM_TRY(collect_oldest(packer, out));
	return give(packer, frame, out);
}

/* A frame can be endless, or be mostly verbatim. Between pieces, a drain changes no byte. */
static struct pm_error *limit_memory(struct pm_packer *packer, struct pm_buffer *out)
{
	size_t limit = packer->level > LAST_FAST_LEVEL ? PIECE_SIZE : 2 * FRAME_SIZE;

	return open_frame(packer)->plain.size >= limit ? pm_packer_drain(packer, out) : NULL;
}

struct pm_error *pm_packer_add_records(struct pm_packer *packer, struct pm_bytes records,
				       struct pm_buffer *out)
{
	for (size_t at = 0, step; at < records.size; at += step) {
		struct pm_buffer *plain = &open_frame(packer)->plain;

		step = PM_MIN(records.size - at, PIECE_SIZE - packer->piece_size);
		if (!plain->capacity)
			PM_TRY_ALLOC(pm_buffer_reserve(plain, FRAME_SIZE + 2 * PIECE_SIZE));
		pm_buffer_append(plain, records.data + at, step);
		PM_TRY(pm_buffer_check(plain));
		packer->piece_size += step;
		if (packer->piece_size == PIECE_SIZE) {
			PM_TRY(close_piece(packer, out));
			PM_TRY(limit_memory(packer, out));
		}
	}
	return NULL;
}

struct pm_error *pm_packer_add_verbatim(struct pm_packer *packer, struct pm_bytes bytes,
					struct pm_buffer *out)
{
	struct piece piece = {.size = bytes.size, .is_verbatim = true};

	PM_TRY(close_piece(packer, out));
	struct frame *frame = open_frame(packer);

	pm_buffer_bytes(&frame->plain, bytes);
	PM_TRY_ALLOC(!frame->plain.failed && pm_vector_push(&frame->pieces, piece));
	return limit_memory(packer, out);
}

bool pm_packer_is_empty(const struct pm_packer *packer)
{
	return packer->collected_count == packer->closed_count &&
	       !packer->ring[packer->closed_count % packer->capacity].plain.size;
}

uint64_t pm_packer_ratio(const struct pm_packer *packer)
{
	return packer->plain_total / PM_MAX(packer->payload_total, 1);
}

struct pm_error *pm_packer_create(int level, unsigned threads, bool swap, struct pm_packer **ret)
{
	size_t capacity = threads > 1 ? PM_MIN(threads, PM_PACKER_USEFUL_THREADS) + 1 : 1;
	struct pm_packer *packer = calloc(1, sizeof(*packer) + capacity * sizeof(packer->ring[0]));

	PM_TRY_ALLOC(packer);
	*packer = (struct pm_packer){.level = level,
				     .swap = swap,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .packed = PTHREAD_COND_INITIALIZER,
				     .capacity = capacity};
	*ret = packer;
	return NULL;
}

void pm_packer_destroy(struct pm_packer *packer)
{
	if (!packer)
		return;
	for (struct frame *frame = packer->ring; frame < packer->ring + packer->capacity; frame++) {
		ZSTD_freeCCtx(frame->context);
		pm_buffer_free(&frame->plain);
		pm_vector_free(&frame->pieces);
		pm_buffer_free(&frame->block);
		pm_buffer_free(&frame->packed);
		pm_error_free(frame->error);
	}
	free(packer);
}
