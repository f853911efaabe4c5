#include "base/pipe_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define HUGE_PAGE_SIZE (2 * PM_MIB)
#define RESERVE_SIZE (2 * HUGE_PAGE_SIZE)
/* Less is not worth clearing a page for. */
#define SMALLEST_OUTPUT (4 * PM_MIB)
/* Less would waste the pipe's slots, since the kernel does not add to a spliced page. */
#define SMALLEST_SPLICE (16 * PM_KIB)

/* Mapping a page over the last leaves that one to the pipe and its reader. */
static bool map_page(struct pm_pipe_writer *writer)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	unsigned char is_resident;

	if (!writer->reserve) {
		if (fcntl(writer->fd, F_GETPIPE_SZ) < 0)
			return false;
		void *reserve = mmap(NULL, RESERVE_SIZE, PROT_NONE, flags, -1, 0);

		if (reserve == MAP_FAILED)
			return false;
		writer->reserve = reserve;
	}
	uint8_t *page = (uint8_t *)writer->reserve + -(uintptr_t)writer->reserve % HUGE_PAGE_SIZE;

	if (mmap(page, HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) != page)
		return false;
	writer->free_start = page;
	writer->free_size = HUGE_PAGE_SIZE;
	madvise(page, HUGE_PAGE_SIZE, MADV_HUGEPAGE);
	/* Faults for small pages are slower than write(). A huge one's end brings its start in. */
	page[HUGE_PAGE_SIZE - 1] = 0;
	return mincore(page, 1, &is_resident) == 0 && is_resident & 1;
}

/* Takes some bytes from the front. After a failure, write() says what is wrong, if anything is. */
static bool splice_some(struct pm_pipe_writer *writer, struct pm_bytes *bytes)
{
	if (!writer->free_size && !map_page(writer))
		return false;
	size_t size = PM_MIN(bytes->size, writer->free_size);
	struct iovec left = {memcpy(writer->free_start, bytes->data, size), size};

	writer->free_start += size;
	writer->free_size -= size;
	while (left.iov_len) {
		ssize_t taken = TEMP_FAILURE_RETRY(vmsplice(writer->fd, &left, 1, 0));

		if (taken <= 0)
			return false;
		left = (struct iovec){(uint8_t *)left.iov_base + taken, left.iov_len - taken};
		*bytes = (struct pm_bytes){bytes->data + taken, bytes->size - taken};
	}
	return true;
}

struct pm_error *pm_pipe_writer_put(struct pm_pipe_writer *writer, struct pm_bytes bytes)
{
	bool is_long = writer->written >= SMALLEST_OUTPUT && bytes.size >= SMALLEST_SPLICE;

	writer->written += bytes.size;
	while (is_long && bytes.size && !writer->cannot_splice)
		writer->cannot_splice = !splice_some(writer, &bytes);
	return pm_file_write(writer->fd, writer->name, bytes.data, bytes.size);
}

void pm_pipe_writer_free(struct pm_pipe_writer *writer)
{
	if (writer->reserve)
		munmap(PM_TAKE(writer->reserve), RESERVE_SIZE);
}
