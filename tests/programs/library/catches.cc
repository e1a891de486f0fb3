/* Unwind rules of each newer kind, which the first argument picks. The code calls stop_here(), and
 * then throws through itself or catches with a personality of its own, before and after a move. */
#include "jit.h"

#include <cxxabi.h>
#include <string>
#include <unwind.h>
#include <vector>

enum { ADDEND = 5, DW_OP_consts = 0x11, DW_OP_deref = 0x06, DW_OP_plus = 0x22, DW_OP_bregx = 0x92 };

static long throw_it(long x)
{
	void *pcs[64];

	printf("%d frames\n", jitreg_backtrace(pcs, COUNT(pcs), NULL));
	throw stop_here(x);
}

/* Goes on at the landing pad that the LSDA points to, as if the callee had returned 100. */
static _Unwind_Reason_Code personality(int, _Unwind_Action actions, _Unwind_Exception_Class,
				       _Unwind_Exception *exception, _Unwind_Context *context)
{
	if (actions & _UA_SEARCH_PHASE)
		return _URC_HANDLER_FOUND;
	abi::__cxa_begin_catch(exception);
	_Unwind_SetGR(context, __builtin_eh_return_data_regno(0), 100);
	_Unwind_SetIP(context, (uintptr_t)_Unwind_GetLanguageSpecificData(context));
	return _URC_INSTALL_CONTEXT;
}

static NOINLINE void call(char *code)
{
	try {
		printf("returned %ld\n", ((function_t)code)(throw_it, 42));
		abi::__cxa_end_catch();
	} catch (long x) {
		printf("thrown %ld\n", x);
	}
}

/* The same rules as the steps', each as an expression. All their numbers fit a byte. */
class computed_steps
{
	std::vector<jitreg_step> steps{function_steps, function_steps + COUNT(function_steps)};
	unsigned char bytes[COUNT(function_steps)][4];
	std::vector<jitreg_expression> expressions;

public:
	void give_to(jitreg_code *code)
	{
		for (size_t i = 0; i < steps.size(); i++) {
			jitreg_step &step = steps[i];
			unsigned char reg = step.reg, value = step.value & 0x7f;
			unsigned char cfa[] = {DW_OP_bregx, reg, value, 0};
			unsigned char slot[] = {DW_OP_consts, value, DW_OP_plus, DW_OP_deref};
			bool is_cfa = step.op == JITREG_STEP_CFA, is_value = !is_cfa && i % 2;

			if (!is_cfa && step.op != JITREG_STEP_SAVED)
				continue;
			memcpy(bytes[i], is_cfa ? cfa : slot, sizeof bytes[i]);
			step.op = is_cfa     ? JITREG_STEP_CFA_COMPUTED
				  : is_value ? JITREG_STEP_COMPUTED
					     : JITREG_STEP_SAVED_COMPUTED;
			step.value = (int32_t)expressions.size();
			expressions.push_back({bytes[i], is_value ? 4U : 3U});
		}
		code->steps = steps.data();
		code->expressions = expressions.data();
		code->expression_count = expressions.size();
	}
};

int main(int, char **argv)
{
	std::string kind = argv[1];
	auto is = [&](const char *word) { return kind.find(word) != kind.npos; };
	char *start = map_code(3 * SLOT_SIZE), *other = start + SLOT_SIZE;
	char *moved = other + SLOT_SIZE;
	jitreg_position positions[4];
	jitreg_code code = describe_function(start, "f", 10, positions);
	size_t skipped = is("fragment") ? AT_CALL : 0;
	computed_steps computed;

	write_function(start, ADDEND);
	write_function(moved, ADDEND);
	if (is("computed"))
		computed.give_to(&code);
	if (is("fragment")) { /* The rest of the function goes on from a copy of it, soon freed. */
		code.start = other;
		check(jitreg_add(&code));
		code = {};
		code.start = start + skipped;
		code.size = (is("inferred") ? CODE_SIZE : AT_LEAVE) - skipped;
		code.name = "f";
		code.unwind = JITREG_UNWIND_STEPS;
		code.continues = other + skipped;
	}
	if (is("inferred")) {
		code.unwind = JITREG_UNWIND_INFER;
		code.step_count = 0;
	}
	if (is("personality")) {
		code.personality = (void *)personality;
		code.lsda = start + AT_ADD;
	}
	check(jitreg_add(&code));
	check(jitreg_remove_range(other, SLOT_SIZE));
	call(start);
	check(jitreg_move(start + skipped, moved + skipped));
	memset(start, 0, SLOT_SIZE);
	call(moved);
}
