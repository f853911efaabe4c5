/* Writes the perf.data file that an unprivileged "perf record -e intel_pt//u" would. */
#include "ptsynth.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

enum {
	PID = 4200000, /* above Linux's highest pid, so perf never consults a live process */
	PT_PMU = 8,
	TIME_SHIFT = 31,
	TIME_MULT = (1000ull << TIME_SHIFT) / TSC_PER_US,
	HEADER_SIZE = 104,
	ATTR_SIZE = PERF_ATTR_SIZE_VER7,
	BUILD_ID_MAX = 20,
};
static const uint64_t TIME_ZERO = -20000000000; /* perf's clock starts later than the TSC */

enum event {
	PT_EVENT,
	TRACKING_EVENT,
	EVENTS
};
enum { /* bits of the intel_pt event's config */
	CFG_PT = 1,
	CFG_CYC = 1 << 1,
	CFG_MTC = 1 << 9,
	CFG_TSC = 1 << 10,
	CFG_NORETCOMP = 1 << 11,
	CFG_BRANCH = 1 << 13,
	CFG_MTC_PERIOD_SHIFT = 14,
	CFG_PSB_PERIOD_SHIFT = 24,
};
enum { /* records that come from perf, not from the kernel */
	FINISHED_ROUND = 68,
	ID_INDEX = 69,
	AUXTRACE_INFO = 70,
	AUXTRACE = 71,
	THREAD_MAP = 73,
	CPU_MAP = 74,
	TIME_CONV = 79,
	FINISHED_INIT = 82,
};
enum feature {
	F_BUILD_ID = 2,
	F_HOSTNAME,
	F_OSRELEASE,
	F_VERSION,
	F_ARCH,
	F_NRCPUS,
	F_CPUDESC,
	F_CPUID,
	F_TOTAL_MEM,
	F_CMDLINE,
	F_EVENT_DESC,
	F_PMU_MAPPINGS = 16,
	F_AUXTRACE = 18,
	FEATURES
};

static const struct options *opt;
static const char *file_path;
static FILE *file;
static unsigned nrings;
static struct ring {
	struct buf records, trace; /* waiting for perf_drain() */
	uint64_t trace_offset;
} rings[MAX_CPUS];
static struct buf body; /* of the record being built */
static struct buf aux_index;

#define PUT64S(b, ...) put(b, (uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__})
#define PUT32S(b, ...) put(b, (uint32_t[]){__VA_ARGS__}, sizeof(uint32_t[]){__VA_ARGS__})

static size_t round_up(size_t n, size_t unit)
{
	return (n + unit - 1) / unit * unit;
}

static void put_zeros(struct buf *b, size_t n)
{
	while (n--)
		put_le(b, 0, 1);
}

/* Appends text and at least one NUL, up to a multiple of unit. */
static void put_text(struct buf *b, const char *text, size_t unit)
{
	size_t len = strlen(text);
	put(b, text, len);
	put_zeros(b, round_up(len + 1, unit) - len);
}

static void put_sized_text(struct buf *b, const char *text)
{
	PUT32S(b, round_up(strlen(text) + 1, 64));
	put_text(b, text, 64);
}

static void write_out(struct buf *b)
{
	if (b->len && fwrite(b->data, b->len, 1, file) != 1)
		err(1, "%s", file_path);
	b->len = 0;
}

static uint64_t perf_time(uint64_t tsc)
{
	return TIME_ZERO + (uint64_t)((unsigned __int128)tsc * TIME_MULT >> TIME_SHIFT);
}

static uint64_t event_id(enum event event, unsigned ring)
{
	return 100 + event * nrings + ring;
}

static int ring_cpu(unsigned ring)
{
	return opt->per_cpu ? (int)ring : -1;
}

static void put_attr(struct buf *b, enum event event)
{
	struct perf_event_attr attr = {
		.size = ATTR_SIZE,
		.sample_period = 1,
		.read_format = PERF_FORMAT_ID,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
			       (opt->timestamp ? PERF_SAMPLE_TIME : 0) |
			       (opt->per_cpu ? PERF_SAMPLE_CPU : 0),
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = opt->per_cpu,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
	};
	if (event == PT_EVENT) {
		attr.type = PT_PMU;
		attr.config = CFG_PT | CFG_MTC | CFG_TSC | CFG_BRANCH | (opt->cyc ? CFG_CYC : 0) |
			      (opt->noretcomp ? CFG_NORETCOMP : 0) |
			      MTC_PERIOD << CFG_MTC_PERIOD_SHIFT |
			      opt->psb_period << CFG_PSB_PERIOD_SHIFT;
		attr.aux_watermark = AUX_WATERMARK;
	} else {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
		attr.context_switch = opt->per_cpu;
		attr.disabled = attr.enable_on_exec = !opt->per_cpu;
	}
	put(b, &attr, ATTR_SIZE);
}

/* Records. */

static void end_record(struct buf *dest, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = {type, misc, sizeof header + body.len};
	put(dest, &header, sizeof header);
	put(dest, body.data, body.len);
	body.len = 0;
}

static void write_record(uint32_t type)
{
	static struct buf record;
	end_record(&record, type, 0);
	write_out(&record);
}

static void put_sample_id(uint32_t pid, uint64_t time, unsigned cpu, uint64_t id)
{
	PUT32S(&body, pid, pid);
	if (opt->timestamp)
		PUT64S(&body, time);
	if (opt->per_cpu)
		PUT64S(&body, cpu);
	PUT64S(&body, id);
}

static void kernel_record(struct stamp at, enum event event, uint32_t type, uint16_t misc)
{
	put_sample_id(PID, perf_time(at.tsc), at.ring, event_id(event, at.ring));
	end_record(&rings[at.ring].records, type, misc);
}

void perf_exec(struct stamp at, const char *comm)
{
	PUT32S(&body, PID, PID);
	put_text(&body, comm, 8);
	kernel_record(at, TRACKING_EVENT, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
}

void perf_mmap(struct stamp at, const struct mapping *m)
{
	PUT32S(&body, PID, PID);
	PUT64S(&body, m->start, m->end - m->start, m->offset);
	PUT32S(&body, m->major, m->minor);
	PUT64S(&body, m->inode, 0);
	PUT32S(&body,
	       (m->perms[0] == 'r' ? PROT_READ : 0) | (m->perms[1] == 'w' ? PROT_WRITE : 0) |
		       PROT_EXEC,
	       m->perms[3] == 's' ? MAP_SHARED : MAP_PRIVATE);
	put_text(&body, m->path, 8);
	kernel_record(at, TRACKING_EVENT, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
}

void perf_itrace_start(struct stamp at)
{
	PUT32S(&body, PID, PID);
	kernel_record(at, PT_EVENT, PERF_RECORD_ITRACE_START, 0);
}

void perf_switch(struct stamp at, bool out, bool preempted)
{
	if (opt->per_cpu)
		kernel_record(at, TRACKING_EVENT, PERF_RECORD_SWITCH,
			      (out ? PERF_RECORD_MISC_SWITCH_OUT : 0) |
				      (preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0));
}

void perf_aux(struct stamp at, struct buf *trace)
{
	struct ring *ring = &rings[at.ring];
	PUT64S(&body, ring->trace_offset + ring->trace.len, trace->len, 0);
	kernel_record(at, PT_EVENT, PERF_RECORD_AUX, 0);
	put(&ring->trace, trace->data, trace->len);
	trace->len = 0;
}

void perf_exit(struct stamp at)
{
	PUT32S(&body, PID, PID - 1, PID, PID - 1);
	PUT64S(&body, perf_time(at.tsc));
	kernel_record(at, TRACKING_EVENT, PERF_RECORD_EXIT, 0);
}

/* One round of perf record: ring after ring, the records and then the trace. */
void perf_drain(uint64_t tsc)
{
	for (unsigned i = 0; i < nrings; i++) {
		struct ring *ring = &rings[i];
		size_t len = ring->trace.len;
		write_out(&ring->records);
		if (!len)
			continue;
		put_zeros(&ring->trace, -len % 8);
		PUT64S(&body, ring->trace.len, ring->trace_offset, tsc);
		PUT32S(&body, i, PID, ring_cpu(i), 0);
		PUT64S(&aux_index, ftello(file), sizeof(struct perf_event_header) + body.len);
		write_record(AUXTRACE);
		write_out(&ring->trace);
		ring->trace_offset += len;
	}
	write_record(FINISHED_ROUND);
}

/* The file: header, event ids, attributes, records, feature table, features. */

static uint64_t attrs_offset(void)
{
	return HEADER_SIZE + EVENTS * nrings * 8;
}

static uint64_t data_offset(void)
{
	return attrs_offset() + EVENTS * (ATTR_SIZE + 16);
}

void perf_open(const char *path, const struct options *options)
{
	opt = options;
	nrings = opt->per_cpu ? MAX_CPUS : 1;
	if (!(file = fopen(file_path = path, "w")) || fseeko(file, data_offset(), SEEK_SET))
		err(1, "%s", path);

	PUT64S(&body, TIME_SHIFT, TIME_MULT, TIME_ZERO, 0, 0, 1 /* TIME_ZERO is valid */);
	write_record(TIME_CONV);

	PUT64S(&body, EVENTS * nrings);
	for (enum event event = 0; event < EVENTS; event++)
		for (unsigned i = 0; i < nrings; i++)
			PUT64S(&body, event_id(event, i), i, ring_cpu(i), PID);
	write_record(ID_INDEX);

	PUT32S(&body, 1 /* Intel PT */, 0);
	PUT64S(&body, PT_PMU, TIME_SHIFT, TIME_MULT, TIME_ZERO, 1 /* TIME_ZERO is valid */, CFG_TSC,
	       CFG_NORETCOMP, opt->per_cpu ? 2 /* per-task SWITCH records */ : 0,
	       0 /* not a snapshot */, opt->per_cpu, CFG_MTC, 15 << CFG_MTC_PERIOD_SHIFT,
	       2 * TSC_PER_CTC, 2, CFG_CYC, BUS_RATIO, 0 /* no filter */, 0 /* no event trace */);
	write_record(AUXTRACE_INFO);

	PUT64S(&body, 1, PID, 0, 0); /* one thread, with no name */
	write_record(THREAD_MAP);

	put_le(&body, 0 /* a list */, 2);
	put_le(&body, nrings, 2);
	for (unsigned i = 0; i < nrings; i++)
		put_le(&body, ring_cpu(i), 2);
	put_zeros(&body, -body.len % 8);
	write_record(CPU_MAP);

	PUT32S(&body, PID, PID);
	put_text(&body, "perf-exec", 8);
	put_sample_id(0, 0, 0, 0);
	write_record(PERF_RECORD_COMM);
	write_record(FINISHED_INIT);
}

static bool read_at(FILE *from, uint64_t offset, void *into, size_t len)
{
	return !fseeko(from, offset, SEEK_SET) && fread(into, len, 1, from) == 1;
}

/* Returns the length of the file's GNU build id, or 0. */
static size_t read_build_id(FILE *elf, uint8_t *id)
{
	Elf64_Ehdr eh;
	Elf64_Phdr ph;
	struct {
		Elf64_Nhdr h;
		char name[4];
	} note;
	if (!read_at(elf, 0, &eh, sizeof eh) || memcmp(eh.e_ident, ELFMAG, SELFMAG) != 0)
		return 0;
	for (int i = 0; i < eh.e_phnum && read_at(elf, eh.e_phoff + i * sizeof ph, &ph, sizeof ph);
	     i++) {
		uint64_t at = ph.p_offset, end = ph.p_type == PT_NOTE ? at + ph.p_filesz : at;
		while (at < end && read_at(elf, at, &note, sizeof note)) {
			if (note.h.n_type == NT_GNU_BUILD_ID && !memcmp(note.name, "GNU", 4) &&
			    note.h.n_descsz <= BUILD_ID_MAX)
				return fread(id, 1, note.h.n_descsz, elf);
			at += sizeof note.h + round_up(note.h.n_namesz, 4) +
			      round_up(note.h.n_descsz, 4);
		}
	}
	return 0;
}

static void put_build_id(struct buf *b, const char *path)
{
	uint8_t id[BUILD_ID_MAX + 4] = {0}; /* the id, its length, padding */
	FILE *elf = path[0] == '/' ? fopen(path, "r") : NULL;
	if (!elf)
		return;
	if ((id[BUILD_ID_MAX] = read_build_id(elf, id))) {
		PUT32S(&body, -1 /* the host */);
		put(&body, id, sizeof id);
		put_text(&body, path, 64);
		end_record(b, 0, PERF_RECORD_MISC_USER | 1 << 15 /* the length is given */);
	}
	fclose(elf);
}

static void describe(struct buf *f, const struct run *run)
{
	char pt_name[64];
	snprintf(pt_name, sizeof pt_name, "intel_pt/psb_period=%u%s%s/u", opt->psb_period,
		 opt->cyc ? ",cyc" : "", opt->noretcomp ? ",noretcomp" : "");

	for (size_t i = 0; i < run->nmaps; i++)
		put_build_id(&f[F_BUILD_ID], run->maps[i].path);
	put_sized_text(&f[F_HOSTNAME], "ptsynth");
	put_sized_text(&f[F_OSRELEASE], "6.1.0");
	put_sized_text(&f[F_VERSION], "6.1.0");
	put_sized_text(&f[F_ARCH], "x86_64");
	PUT32S(&f[F_NRCPUS], MAX_CPUS, MAX_CPUS);
	put_sized_text(&f[F_CPUDESC], "synthesized by ptsynth, not captured by hardware");
	put_sized_text(&f[F_CPUID], "GenuineIntel,6,85,4");
	PUT64S(&f[F_TOTAL_MEM], 16 << 20);

	unsigned argc = 0;
	while (opt->program[argc])
		argc++;
	PUT32S(&f[F_CMDLINE], 1 + argc);
	put_sized_text(&f[F_CMDLINE], "ptsynth");
	for (unsigned i = 0; i < argc; i++)
		put_sized_text(&f[F_CMDLINE], opt->program[i]);

	PUT32S(&f[F_EVENT_DESC], EVENTS, ATTR_SIZE);
	for (enum event event = 0; event < EVENTS; event++) {
		put_attr(&f[F_EVENT_DESC], event);
		PUT32S(&f[F_EVENT_DESC], nrings);
		put_sized_text(&f[F_EVENT_DESC], event == PT_EVENT ? pt_name : "dummy:u");
		for (unsigned i = 0; i < nrings; i++)
			PUT64S(&f[F_EVENT_DESC], event_id(event, i));
	}

	PUT32S(&f[F_PMU_MAPPINGS], 2, PERF_TYPE_SOFTWARE);
	put_sized_text(&f[F_PMU_MAPPINGS], "software");
	PUT32S(&f[F_PMU_MAPPINGS], PT_PMU);
	put_sized_text(&f[F_PMU_MAPPINGS], "intel_pt");

	PUT64S(&f[F_AUXTRACE], aux_index.len / 16);
	put(&f[F_AUXTRACE], aux_index.data, aux_index.len);
}

void perf_close(const struct run *run)
{
	static struct buf features[FEATURES];
	describe(features, run);

	uint64_t data_end = ftello(file), at = data_end, present = 0;
	for (int i = 0; i < FEATURES; i++)
		at += features[i].len ? 16 : 0;
	for (int i = 0; i < FEATURES; i++) {
		if (!features[i].len)
			continue;
		present |= 1ull << i;
		PUT64S(&body, at, features[i].len);
		at += features[i].len;
	}
	write_out(&body);
	for (int i = 0; i < FEATURES; i++)
		write_out(&features[i]);

	put(&body, "PERFILE2", 8);
	PUT64S(&body, HEADER_SIZE, ATTR_SIZE + 16, attrs_offset(), data_offset() - attrs_offset(),
	       data_offset(), data_end - data_offset(), 0, 0, present, 0, 0, 0);
	for (enum event event = 0; event < EVENTS; event++)
		for (unsigned i = 0; i < nrings; i++)
			PUT64S(&body, event_id(event, i));
	for (enum event event = 0; event < EVENTS; event++) {
		put_attr(&body, event);
		PUT64S(&body, HEADER_SIZE + event * nrings * 8, nrings * 8);
	}
	if (fseeko(file, 0, SEEK_SET))
		err(1, "%s", file_path);
	write_out(&body);
	if (fclose(file))
		err(1, "%s", file_path);
}
