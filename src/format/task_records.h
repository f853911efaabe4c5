/* Encodes the bodies of the task records that sideband.h decodes. */
#pragma once

#include "format/sideband.h"

/* For a record begun at `start`. Its misc says whether it is an exec. */
static inline void pm_comm_encode(const struct pm_comm *comm, bool swap, size_t start,
				  struct pm_buffer *out)
{
	pm_buffer_u32(out, comm->pid, swap);
	pm_buffer_u32(out, comm->tid, swap);
	pm_record_put_text(out, start, comm->name);
}

static inline void pm_fork_encode(const struct pm_fork *fork, bool swap, struct pm_buffer *out)
{
	pm_buffer_u32(out, fork->pid, swap);
	pm_buffer_u32(out, fork->ppid, swap);
	pm_buffer_u32(out, fork->tid, swap);
	pm_buffer_u32(out, fork->ptid, swap);
	pm_buffer_u64(out, fork->time, swap);
}
