/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When a drive would finish a request. Times are in nanoseconds, and places in
 * 512-byte sectors. Of QEMU it needs only MIN and MAX, so the tests compile it
 * by itself too.
 */
typedef uint64_t u64;

#define DRIVE_ZONES 16
#define DRIVE_SEGMENTS_MAX 32
#define DRIVE_SPINDLES_MAX 48
#define DRIVE_STRIPE_SECTORS 128

/* In the order in which the host writes them; see model/drive.py. */
struct drive_kind {
	u64 read_overhead, write_overhead;
	u64 bus;		/* the time for 1024 sectors */
	u64 gap;		/* the least between two requests' starts */
	u64 rotation;		/* 0: nothing moves, and the rest is unused */
	u64 sectors, cylinders, outer_track, inner_track;
	u64 seek_shortest, seek_root, seek_linear;	/* they add up to the longest */
	u64 segments, segment_sectors;
	u64 spindles;		/* of such drives, striped */
	u64 head_switch;	/* to another track of the same cylinder */
	u64 read_behind;	/* the most sectors kept of those that pass before a read's first */
};

enum drive_operation { DRIVE_READ, DRIVE_WRITE, DRIVE_WRITE_THROUGH, DRIVE_FLUSH };

struct drive_segment {
	u64 first, end;
	u64 written;		/* when its data are on the platter */
};

struct drive {
	u64 next_start, bus_free;
	/* The head is over head_sector at head_time, and then reads ahead or rests. */
	u64 head_sector, head_time;
	int reading_ahead;
	unsigned int newest;
	struct drive_segment cache[DRIVE_SEGMENTS_MAX];
};

struct drive_place {
	u64 cylinder, track, angle, sector_time;	/* tracks are numbered within a zone */
};

/* Whether the functions below can take it. */
static int drive_kind_is_sound(const struct drive_kind *kind)
{
	if (kind->spindles > DRIVE_SPINDLES_MAX)
		return 0;
	return !kind->rotation ||
	       (kind->cylinders && kind->inner_track && kind->inner_track <= kind->outer_track &&
		kind->outer_track <= kind->rotation && kind->segments <= DRIVE_SEGMENTS_MAX);
}

/* Zones have equally many cylinders, and shorter tracks towards the middle. The last has no end. */
static struct drive_place drive_locate(const struct drive_kind *kind, u64 sector)
{
	u64 all_tracks = (kind->outer_track + kind->inner_track) * DRIVE_ZONES / 2;
	u64 track, size;
	struct drive_place place;
	unsigned int zone;

	for (zone = 0;; zone++) {
		track = kind->outer_track -
			(kind->outer_track - kind->inner_track) * zone / (DRIVE_ZONES - 1);
		size = kind->sectors * track / all_tracks + 1;
		if (sector < size || zone == DRIVE_ZONES - 1)
			break;
		sector -= size;
	}
	place.cylinder = (zone * size + sector) * kind->cylinders / (size * DRIVE_ZONES);
	place.track = sector / track;
	place.sector_time = kind->rotation / track;
	place.angle = sector % track * place.sector_time;
	return place;
}

static u64 drive_seek(const struct drive_kind *kind, u64 from, u64 to)
{
	u64 distance = MIN(MAX(from, to) - MIN(from, to), kind->cylinders);
	u64 share;

	if (!distance)
		return 0;
	share = ((distance - 1) << 32) / kind->cylinders;
	return kind->seek_shortest + (kind->seek_root * (u64)sqrt(share) >> 16) +
	       (kind->seek_linear * share >> 32);
}

/*
 * Leaves where it is at `now`, or when it is free, and waits for the sector to come round.
 * Returns how many of the sectors before it on its track passed under the head meanwhile.
 */
static u64 drive_move_head(const struct drive_kind *kind, struct drive *drive, u64 now, u64 sector)
{
	struct drive_place from = drive_locate(kind, drive->head_sector);
	struct drive_place to = drive_locate(kind, sector);
	u64 wait;

	if (sector == drive->head_sector && now <= drive->head_time)
		return 0;
	now = MAX(now, drive->head_time) + drive_seek(kind, from.cylinder, to.cylinder);
	if (from.cylinder == to.cylinder && from.track != to.track)
		now += kind->head_switch;
	wait = (to.angle + kind->rotation - now % kind->rotation) % kind->rotation;
	drive->head_sector = sector;
	drive->head_time = now + wait;
	return MIN(wait, to.angle) / to.sector_time;
}

static void drive_pass_until(const struct drive_kind *kind, struct drive *drive, u64 end)
{
	drive->head_time +=
		(end - drive->head_sector) * drive_locate(kind, drive->head_sector).sector_time;
	drive->head_sector = end;
}

/* Brings the newest segment up to what has been read ahead by now. */
static void drive_catch_up(const struct drive_kind *kind, struct drive *drive, u64 now)
{
	struct drive_segment *segment = &drive->cache[drive->newest];
	u64 full = segment->first + kind->segment_sectors, passed;

	if (!drive->reading_ahead || now <= drive->head_time || segment->end >= full)
		return;
	passed = (now - drive->head_time) / drive_locate(kind, segment->end).sector_time;
	segment->end = MIN(segment->end + passed + 1, full);
	drive_pass_until(kind, drive, segment->end);
}

static struct drive_segment *drive_take_segment(const struct drive_kind *kind, struct drive *drive)
{
	drive->newest = drive->newest + 1 < kind->segments ? drive->newest + 1 : 0;
	return &drive->cache[drive->newest];
}

/* Returns when the last sector has left. The bus can start once the first is in the cache. */
static u64 drive_read(const struct drive_kind *kind, struct drive *drive, u64 now, u64 first,
		      u64 end, u64 transfer)
{
	struct drive_segment *segment = &drive->cache[drive->newest];
	unsigned int index;
	u64 behind = 0;

	if (drive->reading_ahead && segment->first <= first && first <= segment->end) {
		/* A sequential reader: what it has passed makes room for more. */
		drive_move_head(kind, drive, now, segment->end);
		segment->first = first;
		if (end <= segment->end)
			return now;
	} else {
		for (index = 0; index < kind->segments; index++)
			if (drive->cache[index].first <= first && end <= drive->cache[index].end)
				return now;
		segment = drive_take_segment(kind, drive);
		behind = drive_move_head(kind, drive, now, first);
		behind = MIN(behind, kind->read_behind);
		drive->reading_ahead = 1;
		now = drive->head_time;
	}
	drive_pass_until(kind, drive, end);
	segment->first = end - MIN(end - first + behind, kind->segment_sectors / 2);
	segment->end = end;
	return MAX(drive->head_time, now + transfer);
}

/* Returns when the cache has room for the last sector. The platter gets the writes in order. */
static u64 drive_write(const struct drive_kind *kind, struct drive *drive, u64 now, u64 first, u64 end)
{
	struct drive_segment *segment = &drive->cache[drive->newest];
	int goes_on = !drive->reading_ahead && first == segment->end && now <= segment->written &&
		      end - segment->first <= kind->segment_sectors;
	u64 room = now;

	if (!goes_on) {
		segment = drive_take_segment(kind, drive);
		segment->first = end - MIN(end - first, kind->segment_sectors);
		room = MAX(now, segment->written);
	}
	drive->reading_ahead = 0;
	drive_move_head(kind, drive, room, first);
	if (first < segment->first) {
		drive_pass_until(kind, drive, segment->first);
		room = drive->head_time;
	}
	drive_pass_until(kind, drive, end);
	segment->end = end;
	segment->written = drive->head_time;
	return room;
}

static u64 drive_due(const struct drive_kind *kind, struct drive *drive, u64 now,
		     enum drive_operation operation, u64 first, u64 sectors)
{
	u64 transfer = kind->bus * sectors >> 10, due;
	u64 overhead = operation == DRIVE_READ ? kind->read_overhead : kind->write_overhead;
	unsigned int index;

	now = MAX(now, drive->next_start);
	drive->next_start = now + kind->gap;
	if (!kind->rotation) {
		/* The overhead comes last, so that a read need not wait for a slower write. */
		drive->bus_free = MAX(now, drive->bus_free) + transfer;
		return drive->bus_free + overhead;
	}

	now += overhead;
	due = drive->bus_free = MAX(now, drive->bus_free) + transfer;
	drive_catch_up(kind, drive, now);
	if (operation == DRIVE_READ)
		due = MAX(due, drive_read(kind, drive, now, first, first + sectors, transfer));
	else if (operation != DRIVE_FLUSH)
		due = MAX(due, drive_write(kind, drive, now, first, first + sectors));
	if (operation == DRIVE_WRITE_THROUGH || operation == DRIVE_FLUSH)
		for (index = 0; index < kind->segments; index++)
			due = MAX(due, drive->cache[index].written);
	return drive->next_start = due;
}

/* A request ends with the last of its parts. A flush goes to every spindle. */
static u64 disk_due(const struct drive_kind *kind, struct drive *spindles, u64 now,
		    enum drive_operation operation, u64 first, u64 sectors)
{
	u64 due = 0, end = first + sectors, stripe, offset, part, place;
	unsigned int index;

	if (kind->spindles < 2)
		return drive_due(kind, spindles, now, operation, first, sectors);
	for (index = 0; operation == DRIVE_FLUSH && index < kind->spindles; index++)
		due = MAX(due, drive_due(kind, &spindles[index], now, operation, 0, 0));
	for (; first < end; first += part) {
		stripe = first / DRIVE_STRIPE_SECTORS;
		offset = first % DRIVE_STRIPE_SECTORS;
		part = MIN(end - first, DRIVE_STRIPE_SECTORS - offset);
		place = stripe / kind->spindles * DRIVE_STRIPE_SECTORS + offset;
		index = stripe % kind->spindles;
		due = MAX(due, drive_due(kind, &spindles[index], now, operation, place, part));
	}
	return due;
}
