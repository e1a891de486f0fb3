#include "runtimes/hotspot/calls.h"

#include "runtimes/hotspot/scopes.h"

enum { DEEPEST_INLINING = 512 };
enum { NOTE_STUB_PC }; /* A call's note. */

static struct runtime_call call_of_tier(const struct jvm *jvm, uint8_t tier)
{
	if (tier == TIER_NATIVE_WRAPPER)
		return (struct runtime_call){.tier = "native", .kind = JITREG_KIND_FUNCTION};
	if (tier == TIER_C2)
		return (struct runtime_call){.tier = jvm->has_jvmci_compiler ? "JVMCI" : "C2",
					     .kind = JITREG_KIND_OPTIMIZED};
	return (struct runtime_call){.tier = "C1", .kind = JITREG_KIND_BASELINE};
}

static bool add_site_call(struct jvm *jvm, const struct blob *blob, struct scope scope,
			  struct intern_table *texts)
{
	struct runtime_call call = call_of_tier(jvm, blob->tier);
	struct method method;

	if (!hotspot_read_method(&jvm->vm, scope.method, &method) ||
	    !hotspot_describe_method(&jvm->vm, &method,
				     method.is_native ? NO_BYTECODE : scope.index, texts, &call))
		return false;
	call.is_inlined = scope.caller != NO_SCOPE;
	ARRAY_PUSH(&jvm->site_calls, call);
	return true;
}

/* True if the chain is whole, and ends in the method that was compiled. */
static bool add_scopes(struct jvm *jvm, const struct place *place, uint64_t compiled,
		       struct intern_table *texts)
{
	struct scope scope = {.caller = place->site->scope};

	for (int left = DEEPEST_INLINING; scope.caller != NO_SCOPE; left--)
		if (!left || !hotspot_read_scope(&jvm->vm, &place->blob, scope.caller, &scope) ||
		    !add_site_call(jvm, &place->blob, scope, texts))
			return false;
	return scope.method && scope.method == compiled;
}

static void describe_site(struct jvm *jvm, const struct place *place, struct intern_table *texts)
{
	uint64_t method = peek_word(&jvm->vm, place->blob.header + jvm->vm.layout.compiled_method);
	struct site *site = place->site;

	site->first_call = (uint32_t)jvm->site_calls.count;
	if (!add_scopes(jvm, place, method, texts)) {
		jvm->site_calls.count = site->first_call;
		add_site_call(jvm, &place->blob, (struct scope){method, NO_BYTECODE, NO_SCOPE},
			      texts);
	}
	site->call_count = (uint32_t)jvm->site_calls.count - site->first_call;
	site->is_described = true;
}

static void add_interpreted(struct jvm *jvm, const struct place *place, struct runtime_calls *calls)
{
	const uint64_t key[] = {place->method, place->index};
	struct runtime_call *call = intern_value_of(&jvm->interpreted, key, sizeof key);
	struct method method;

	if (!call->name && hotspot_read_method(&jvm->vm, place->method, &method)) {
		*call = method.is_native ? call_of_tier(jvm, TIER_NATIVE_WRAPPER)
					 : (struct runtime_call){.tier = "interpreted",
								 .kind = JITREG_KIND_INTERPRETER};
		hotspot_describe_method(&jvm->vm, &method, place->index, calls->texts, call);
	}
	if (call->name)
		ARRAY_PUSH(&calls->list, *call);
}

static void add_stub(struct runtime_calls *calls, const char *name, uint64_t pc)
{
	ARRAY_PUSH(&calls->list, (struct runtime_call){.name = intern_string(calls->texts, name),
						       .kind = JITREG_KIND_STUB,
						       .notes[NOTE_STUB_PC] = pc});
}

void jvm_list_calls(struct jvm *jvm, const struct place *place, struct runtime_calls *calls)
{
	switch (place->kind) {
	case PLACE_COMPILED:
		if (!place->site->is_described)
			describe_site(jvm, place, calls->texts);
		for (uint32_t i = 0; i < place->site->call_count; i++)
			ARRAY_PUSH(&calls->list,
				   jvm->site_calls.items[place->site->first_call + i]);
		break;
	case PLACE_TRAMPOLINE:
		add_stub(calls, "stub to the interpreter", 0);
		break;
	case PLACE_INTERPRETER:
		if (place->method)
			add_interpreted(jvm, place, calls);
		else
			add_stub(calls, "Interpreter", 0);
		break;
	case PLACE_STUB:
		if (place->pc == jvm->call_stub_return)
			add_stub(calls, "call_stub", 0);
		else if (*place->name)
			add_stub(calls, place->name, place->pc);
		break;
	default:
		break;
	}
}

void jvm_complete_call(struct jvm *jvm, struct runtime_call *call, struct intern_table *texts)
{
	char name[sizeof jvm->place.name];

	if (call->notes[NOTE_STUB_PC] &&
	    hotspot_stub_name(&jvm->vm, &jvm->stub_names, call->notes[NOTE_STUB_PC], name,
			      sizeof name))
		call->name = intern_string(texts, name);
}
