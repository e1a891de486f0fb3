#include "jitreg/outputs/adoption.h"

#include "dwarfgen/base/hash.h"
#include "dwarfgen/object/sections.h"
#include "jitreg/objects/foreign-code.h"
#include "jitreg/objects/foreign-list.h"
#include "jitreg/outputs/objects.h"
#include "jitreg/store/map.h"

static struct {
	struct range_list
		by_entry; /* Also those that are not shown, so as not to try them again. */
	uint64_t round;
} adopted;

/* An entry and its object are often reused at once, for code of the same size. Writers put the
 * symbols and the sections' addresses last. */
static uint64_t fingerprint_of(const struct foreign_entry *entry)
{
	static uint8_t end[16 << 10];
	size_t size = min_u64(entry->image_size, sizeof end);

	return foreign_read(entry->image + entry->image_size - size, end, size)
		       ? hash_bytes(0, end, size)
		       : 0;
}

static void forget_object(struct object *object)
{
	object_hide(object);
	object_drop_name(&adopted.by_entry, object);
	object_retire(object);
}

/* Another copy of libjitreg changes its images in place. */
static bool may_adopt(void *bytes, size_t size)
{
	struct elf_object elf;

	return !elf_object_init(&elf, bytes, size) && !elf_object_find(&elf, ".jitreg.deopt");
}

/* It has no functions if the object cannot be read. */
static struct object *copy_foreign(const struct foreign_entry *entry)
{
	void *bytes =
		entry->image_size <= LIMIT_OBJECT_SIZE ? malloc(entry->image_size ?: 1) : NULL;
	struct object *object = NULL;
	struct problem ignored;

	if (bytes && foreign_read(entry->image, bytes, entry->image_size) &&
	    may_adopt(bytes, entry->image_size))
		object_create(&object, bytes, entry->image_size, &ignored);
	else
		free(bytes);
	return object ?: calloc(1, sizeof *object);
}

/* A JIT may tell both us and debuggers of its code. */
static bool overlaps_registered_code(const struct object_run *run)
{
	uint64_t start = run->node.start, end = run->node.end;
	struct span span;

	for (const struct object_run *other = object_run_after(start);
	     other && other->node.start < end; other = object_run_after(other->node.end))
		if (!other->object->foreign.address)
			return true;
	for (uint32_t i = 0; i < run->image.count; i++)
		if (map_find(run_function(run, i).start, &span))
			return true;
	return false;
}

static void show_in_place_of_older(struct object *object)
{
	for (const struct object_run *run = object->runs; run; run = run->next)
		if (overlaps_registered_code(run))
			return;
	for (const struct object_run *run = object->runs; run; run = run->next)
		for (struct object_run *old;
		     (old = object_run_after(run->node.start)) && old->node.start < run->node.end;)
			object_hide(old->object);
	object_show(object);
}

static void adopt(const struct foreign_entry *entry)
{
	uint64_t fingerprint = fingerprint_of(entry);
	struct object *former = object_named(&adopted.by_entry, entry->address);
	struct object *object = copy_foreign(entry);

	if (former)
		forget_object(former);
	if (!object)
		return;
	if (!foreign_entry_is_listed(entry) || fingerprint != fingerprint_of(entry)) {
		object_destroy(object);
		return;
	}
	object->foreign = *entry;
	object->fingerprint = fingerprint;
	object->last_seen = adopted.round;
	object->outputs = JITREG_OUTPUT_PROFILE;
	object_give_name(&adopted.by_entry, object, entry->address);
	show_in_place_of_older(object);
}

/* JITs add at the front, so behind an entry that is truly known, none has been reused. */
static void look_through_list(unsigned descriptor, bool is_thorough)
{
	struct foreign_cursor cursor = foreign_cursor_of(descriptor);
	struct writer fresh = {0};
	struct foreign_entry entry;
	bool has_met_known = false;
	uint64_t first = 0;

	while ((is_thorough || !has_met_known) && foreign_cursor_next(&cursor, &entry)) {
		struct object *known = object_named(&adopted.by_entry, entry.address);

		first = first ?: entry.address;
		if (known && foreign_entries_are_equal(&known->foreign, &entry) &&
		    (has_met_known || known->fingerprint == fingerprint_of(&entry))) {
			known->last_seen = adopted.round;
			has_met_known = true;
		} else {
			WRITER_PUSH(&fresh, entry);
		}
	}
	/* The oldest first: some JITs leave the entries of freed code in the list. */
	for (size_t i = WRITER_COUNT(&fresh, struct foreign_entry); i--;)
		adopt(WRITER_ITEMS(&fresh, struct foreign_entry) + i);
	writer_deinit(&fresh);
	foreign_code_skip_from(descriptor, first);
}

static void forget_unseen(void)
{
	uint64_t name = 0;

	for (struct object *object; (object = object_named_from(&adopted.by_entry, name));) {
		name = object->name.end;
		if (object->last_seen != adopted.round)
			forget_object(object);
	}
}

void adopt_foreign_objects(bool is_thorough)
{
	adopted.round++;
	descriptors_search();
	for (unsigned i = 0; i < MOST_DESCRIPTORS; i++)
		look_through_list(i, is_thorough);
	if (is_thorough)
		forget_unseen();
	outputs_flush();
}

void drop_foreign_objects(void)
{
	for (unsigned i = 0; i < MOST_DESCRIPTORS; i++)
		foreign_code_skip_from(i, 0);
	adopted.round++;
	forget_unseen();
}
