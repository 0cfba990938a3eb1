// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes a row for each counted page and each disk request into a ring that
 * the host reads (src/bufferlab/vm/ring.py). The ring is the memory of QEMU's
 * ivshmem device, so it takes none of the guest's RAM and makes no I/O.
 */
#include <linux/blk-mq.h>
#include <linux/bufferlab_trace.h>
#include <linux/io.h>
#include <linux/kdev_t.h>
#include <linux/pci.h>
#include <linux/timekeeping.h>

#define IVSHMEM_DEVICE 0x1110
#define IVSHMEM_BAR 2
#define ROWS (1 << 19)
#define DISKS 6

enum kind { PAGE_MISS, PAGE_HIT, DISK_READ, DISK_WRITE };

struct row {
	u64 time;
	/* Pages, or this disk's sectors in this direction, since the boot: the host cuts by it. */
	u64 position;
	u64 place;	/* A page's index, or a sector. */
	u64 detail;	/* The inode, or the request's time. */
	u32 kind, major, minor, length;
};

static struct ring {
	u32 written, unused;
	struct row rows[ROWS];
} *ring;

static DEFINE_SPINLOCK(ring_lock);
DEFINE_SPINLOCK(bufferlab_pages_lock);
bool bufferlab_tracing __read_mostly;

static void add(struct row *row, u64 *position)
{
	unsigned long flags;

	spin_lock_irqsave(&ring_lock, flags);
	row->position = *position;
	*position += row->length;
	ring->rows[ring->written % ROWS] = *row;
	smp_store_release(&ring->written, ring->written + 1);
	spin_unlock_irqrestore(&ring_lock, flags);
}

void bufferlab_add_page(dev_t device, u64 inode, u64 index, bool hit)
{
	static u64 pages;
	struct row row = {
		.time = ktime_get_ns(), .place = index, .detail = inode, .length = 1,
		.kind = hit ? PAGE_HIT : PAGE_MISS, .major = MAJOR(device), .minor = MINOR(device),
	};

	add(&row, &pages);
}

/* Requests end in the order in which QEMU counts them. */
void bufferlab_trace_request(unsigned int disk, struct request *request, u64 sent)
{
	static u64 moved[DISKS][2];
	bool writes = req_op(request) == REQ_OP_WRITE || req_op(request) == REQ_OP_WRITE_ZEROES;
	struct row row = {
		.time = sent, .place = blk_rq_pos(request), .detail = ktime_get_ns() - sent,
		.length = blk_rq_sectors(request), .kind = writes ? DISK_WRITE : DISK_READ,
		.minor = disk,
	};

	if (disk < DISKS && (writes || req_op(request) == REQ_OP_READ))
		add(&row, &moved[disk][writes]);
}

/* fs/ is linked before drivers/, so this runs before any disk is read. */
static int __init find_ring(void)
{
	struct pci_dev *device = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET, IVSHMEM_DEVICE, NULL);

	if (device && !pci_enable_device(device))
		ring = memremap(pci_resource_start(device, IVSHMEM_BAR), sizeof(*ring), MEMREMAP_WB);
	bufferlab_tracing = ring;
	return 0;
}
device_initcall(find_ring);
