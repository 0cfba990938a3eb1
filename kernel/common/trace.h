/* SPDX-License-Identifier: GPL-2.0-only */
/* The hooks of trace.c. In a guest with no ring, each costs one test. */
#ifndef _LINUX_BUFFERLAB_TRACE_H
#define _LINUX_BUFFERLAB_TRACE_H

#include <linux/spinlock.h>
#include <linux/types.h>

extern bool bufferlab_tracing;
extern spinlock_t bufferlab_pages_lock;

/* Held to count pages and to show the counts, so that those never run ahead of the rows. */
static inline void bufferlab_trace_lock(void)
{
	if (bufferlab_tracing)
		spin_lock(&bufferlab_pages_lock);
}

static inline void bufferlab_trace_unlock(void)
{
	if (bufferlab_tracing)
		spin_unlock(&bufferlab_pages_lock);
}

void bufferlab_add_page(dev_t device, u64 inode, u64 index, bool hit);
#define bufferlab_trace_page(...) do { if (bufferlab_tracing) bufferlab_add_page(__VA_ARGS__); } while (0)

struct request;
void bufferlab_trace_request(unsigned int disk, struct request *request, u64 sent);

#endif
