/*
 * libperfmill reads, writes and converts Linux perf.data recordings. This header includes the rest.
 *
 * Errors. A call that can fail returns NULL or an error, which the caller frees. It writes its
 * results only on success.
 *
 * Structures. One that the caller fills starts with its size, and all zeros after that means the
 * defaults: `struct perfmill_reader_options options = {.size = sizeof(options)};`. One that the
 * library fills is only ever handed out by pointer. Both kinds grow at the end.
 *
 * Threads. The library has no global state, never prints and never exits. One thread at a time may
 * use a handle, and different handles are independent.
 */
#pragma once

#include <perfmill/common.h>
#include <perfmill/convert.h>
#include <perfmill/event.h>
#include <perfmill/reader.h>
#include <perfmill/record.h>
#include <perfmill/writer.h>
