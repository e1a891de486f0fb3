/* What a runtime sees on an architecture that jitreg does not support. */
#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <jitreg.h>
#include <string.h>

int main(void)
{
	static const char memory[64];
	struct jitreg_code code = {.start = memory, .size = sizeof memory, .name = "f"};
	struct jitreg_frame frame;
	struct jitreg_call call;
	struct jitreg_walk walk;
	char text[16];
	void *pcs[4];

	assert(jitreg_add(&code) == -ENOSYS);
	assert(strstr(jitreg_last_error(), "does not support this architecture"));
	assert(jitreg_trailer_size(&code) == -ENOSYS);
	assert(jitreg_move(memory, memory + 1) == -ENOSYS);
	assert(jitreg_remove(memory) == -ENOSYS);
	assert(jitreg_enable(JITREG_OUTPUT_PERFMAP) == -ENOSYS);
	assert(jitreg_deoptimized(memory, 0, NULL) == -ENOSYS);
	assert(jitreg_backtrace(pcs, 4, NULL) == -ENOSYS);

	/* These are conditions, so a loop over frames must not run. */
	jitreg_walk_begin(&walk, NULL);
	assert(jitreg_walk_next(&walk, &frame) == 0);
	assert(jitreg_lookup(memory, &call, 1, text, sizeof text) == 0);
	return 0;
}
