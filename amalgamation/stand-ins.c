/* What the rest of the library gets in place of a part that is left out of the amalgamation. Public
 * calls that are not here come from packaging/unsupported/stubs.awk. */
#include "dwarfgen/infer/infer.h"
#include "jitreg/base/error.h"
#include "jitreg/debugger/trap-guard.h"
#include "jitreg/outputs/child.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/outputs/profile/profile.h"
#include "jitreg/outputs/thread.h"
#include "jitreg/walk/loaded-objects.h"
#include "jitreg/walk/program-file.h"
#include "jitreg/walk/rule-cache.h"

#include <errno.h>

#define UNUSED __attribute__((unused))

static int refuse_as_left_out(struct problem *problem)
{
	return refuse(problem, ENOSYS, "this part of jitreg.c was left out when it was compiled");
}

static int fail_as_left_out(const char *call)
{
	struct problem problem;

	return fail(refuse_as_left_out(&problem), call, NULL, &problem);
}

int infer_write(UNUSED struct writer *out, UNUSED const struct architecture *target,
		UNUSED const struct jitreg_code *code, struct problem *problem)
{
	return refuse(problem, ENOTSUP,
		      "unwind is JITREG_UNWIND_INFER, but jitreg.c was compiled without inference, "
		      "which on x86-64 needs JITREG_WITH_ZYDIS");
}

void rule_cache_forget(UNUSED uint64_t start, UNUSED uint64_t end)
{
}

bool library_find(UNUSED uint64_t address, UNUSED struct library *library)
{
	return false;
}

bool library_find_fde(UNUSED const struct library *library, UNUSED uint64_t address,
		      UNUSED struct cfi_fde *fde)
{
	return false;
}

const char *program_path(void)
{
	return "";
}

int jitreg_hook_kind(UNUSED uint32_t kind, UNUSED jitreg_name_hook *name,
		     UNUSED jitreg_step_hook *step)
{
	return fail_as_left_out("jitreg_hook_kind");
}

const struct output perfmap_output = {"perfmap", JITREG_OUTPUT_PERFMAP,
				      .prepare = refuse_as_left_out};
const struct output jitdump_output = {"jitdump", JITREG_OUTPUT_JITDUMP,
				      .prepare = refuse_as_left_out};
const struct output unwinder_output = {"unwinder", JITREG_OUTPUT_UNWINDER,
				       .prepare = refuse_as_left_out};
const struct output profile_output = {"profile", JITREG_OUTPUT_PROFILE,
				      .prepare = refuse_as_left_out};

int jitreg_profile_start(UNUSED const char *path, UNUSED unsigned hertz)
{
	return fail_as_left_out("jitreg_profile_start");
}

ptrdiff_t jitreg_perf_slack_sized(UNUSED const struct jitreg_code *code,
				  UNUSED const struct jitreg_sizes *sizes)
{
	return fail_as_left_out("jitreg_perf_slack");
}

int jitreg_profile_stop(void)
{
	return fail_as_left_out("jitreg_profile_stop");
}

void profile_note_deopt(UNUSED uint64_t start, UNUSED uint32_t id, UNUSED const void *ucontext,
			UNUSED const void *return_address)
{
}

/* With no output that has a file, a forked child has nothing to do, and no thread is started. */

void child_watch_forks(void)
{
}

void child_restart_outputs(void)
{
}

bool output_threads_were_started(void)
{
	return false;
}

void output_threads_stop_all(void)
{
}

/* With debuggers only, no signal is handled: a debugger that is killed takes the program along. */
bool trap_guard_call(void (*hook)(void))
{
	hook();
	return true;
}
