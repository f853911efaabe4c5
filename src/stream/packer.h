/*
 * Turns records into COMPRESSED records. At the fast levels a zstd frame ends every so often, so
 * that other threads can compress one while the next is gathered. The bytes never depend on that.
 */
#pragma once

#include "base/buffer.h"

/* No COMPRESSED record expands to more. */
#define PM_EXPANSION_LIMIT (512 * PM_KIB)

/* More would wait for the thread that gathers. */
#define PM_PACKER_USEFUL_THREADS 6

struct pm_packer;

/* `threads` is how many may call pm_packer_help() at once. */
struct pm_error *pm_packer_create(int level, unsigned threads, bool swap, struct pm_packer **ret);
void pm_packer_destroy(struct pm_packer *packer);

/* These three append to `out` whatever is finished, in the order in which it was given. */
struct pm_error *pm_packer_add_records(struct pm_packer *packer, struct pm_bytes records,
				       struct pm_buffer *out);
struct pm_error *pm_packer_add_verbatim(struct pm_packer *packer, struct pm_bytes bytes,
					struct pm_buffer *out);
struct pm_error *pm_packer_drain(struct pm_packer *packer, struct pm_buffer *out);

bool pm_packer_is_empty(const struct pm_packer *packer);

/* Compresses a frame if one waits. Any thread may call it beside the other functions. */
void pm_packer_help(struct pm_packer *packer);

/* Of what is finished, rounded down. */
uint64_t pm_packer_ratio(const struct pm_packer *packer);
