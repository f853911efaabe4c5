#include "terminal.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/escape.h"

#define BAR_WIDTH 30
#define BAR_DELAY_MS 500
#define BAR_INTERVAL_MS 100
/* Work that is blocked, as on a pipe that nobody reads, is given this long to notice a signal. */
#define CANCEL_PATIENCE_SECONDS 3

static _Atomic int caught_signal;
static uint64_t next_draw_ms;
static bool bar_is_shown;

static void hide_bar(void)
{
	if (bar_is_shown)
		fputs("\r\033[K", stderr);
	bar_is_shown = false;
}

static void draw_bar(uint64_t done, uint64_t total)
{
	static const char filled[BAR_WIDTH + 1] = "##############################";
	double share = total ? (double)PM_MIN(done, total) / total : 0;

	if (total)
		fprintf(stderr, "\r[%-*.*s] %3.0f%%", BAR_WIDTH, (int)(share * BAR_WIDTH), filled,
			100 * share);
	else
		fprintf(stderr, "\r%.1f MB read", (double)done / PM_MIB);
	bar_is_shown = true;
}

static bool on_progress(void *context, uint64_t done, uint64_t total)
{
	const struct cli_session *session = context;

	if (next_draw_ms && !session->quiet && !session->prints_while_running &&
	    pm_now_ms() >= next_draw_ms) {
		next_draw_ms = pm_now_ms() + BAR_INTERVAL_MS;
		draw_bar(done, total);
	}
	if (total && done >= total)
		hide_bar();
	return !caught_signal;
}

static void print_line(const char *prefix, const char *label, const char *message)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer line = {0};

	hide_bar();
	pm_buffer_escaped(&line, pm_bytes_of(message));
	fprintf(stderr, "%s%s%s\n", prefix, label,
		line.failed ? "out of memory" : pm_buffer_string(&line));
}

void cli_complain(const char *label, const char *message)
{
	/* A reader that has seen enough, such as `head`, is nothing to complain of. */
	if (caught_signal != SIGPIPE)
		print_line("perfmill: ", label, message);
}

/* -q does not hide warnings: they say that the result lacks something. */
static void on_warning(PM_UNUSED void *context, const char *message)
{
	cli_complain("warning: ", message);
}

void cli_say(const struct cli_session *session, const char *format, ...)
{
	va_list arguments;
	char *message;

	va_start(arguments, format);
	if (!session->quiet && vasprintf(&message, format, arguments) >= 0) {
		print_line("", "", message);
		free(message);
	}
	va_end(arguments);
}

static void on_signal(int number)
{
	if (!caught_signal)
		alarm(CANCEL_PATIENCE_SECONDS);
	caught_signal = number;
}

static void on_size_limit(PM_UNUSED int number)
{
}

void cli_terminal_start(struct cli_session *session)
{
	static const int cancelling[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

	for (size_t i = 0; i < PM_COUNT_OF(cancelling); i++) {
		struct sigaction previous;

		/* Under nohup, or in a shell's background, the signal stays ignored. */
		if (sigaction(cancelling[i], NULL, &previous) == 0 &&
		    previous.sa_handler != SIG_IGN)
			sigaction(cancelling[i], &(struct sigaction){.sa_handler = on_signal},
				  NULL);
	}
	/* A write past `ulimit -f` then fails as on a full disk. A handler is not inherited. */
	sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = on_size_limit}, NULL);
	next_draw_ms = isatty(STDERR_FILENO) ? pm_now_ms() + BAR_DELAY_MS : 0;
	session->plan.monitor = (struct pm_monitor){on_warning, on_progress, session};
}

void cli_terminal_stop(void)
{
	alarm(0);
	hide_bar();
}

void cli_terminal_pass_signal_on(void)
{
	if (!caught_signal)
		return;
	signal(caught_signal, SIG_DFL);
	raise(caught_signal);
}
